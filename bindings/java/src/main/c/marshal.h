/* Carries arguments, results and errors between Java and forebay.h. */

#ifndef MARSHAL_H
#define MARSHAL_H

#include <jni.h>

#include "forebay.h"

/*
 * One call from Java. It owns the copies of the arguments. An argument that cannot be copied becomes NULL, which
 * Forebay refuses, and `finish` then throws the cause.
 */
typedef struct call {
    JNIEnv *env;
    struct block *blocks;
    jthrowable thrown;
} call;

/* What `batchNew` makes. */
typedef struct batch {
    struct ArrowArray array;
    struct ArrowSchema schema;
} batch;

#define P(pointer) ((void *)(intptr_t)(pointer))
#define J(pointer) ((jlong)(intptr_t)(pointer))

/* Zeroed memory that lasts until `finish`, or NULL. */
void *scratch(call *c, size_t count, size_t size);
size_t length(call *c, jarray array);
const char *text(call *c, jstring string);
const char **texts(call *c, jobjectArray strings);
const forebay_option *options(call *c, jobjectArray pairs);
const forebay_bytes *blobs(call *c, jobjectArray arrays);
const jint *ints(call *c, jintArray array);
const jlong *longs(call *c, jlongArray array);

/* Frees the call's copies and the error. Gives false if it has thrown. */
bool finish(call *c, forebay_error *error);

/* Memory that Java owns. Each of these gives NULL if it has thrown, and those that take a result free it. */
void *allocate(JNIEnv *env, size_t size);
jbyteArray java_buffer(JNIEnv *env, forebay_buffer *buffer);
jobjectArray java_buffers(JNIEnv *env, forebay_buffer **buffers, jsize n);
jobjectArray java_names(JNIEnv *env, forebay_names *names);
jobject java_plan(JNIEnv *env, jlong snapshot, forebay_plan *plan);
jobject java_outcome(JNIEnv *env, jlong snapshot, bool applied);
jobjectArray java_counters(JNIEnv *env, const forebay_counter *counters, jsize n);

/* Forebay's callbacks. `source` is a global reference to a Credentials.Source. */
void log_to_java(void *context, int32_t level, const char *message);
bool ask_java(void *source, const char *resource, forebay_credentials *out);
void forget_java(void *source);

#endif
