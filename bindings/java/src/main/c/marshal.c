#include "marshal.h"

#include <stdlib.h>
#include <string.h>

struct block {
    struct block *next;
    max_align_t data[];
};

static JavaVM *vm;
/* Weak, so that they do not pin the class loader. This library is unloaded along with it. */
static jclass upcalls, string_class, bytes_class, split_class, counter_class;
static jmethodID c_string, string, exception, counter, outcome, split, plan, log_line, credentials;

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *loader, void *reserved) {
    static const struct {
        jclass *class;
        const char *name;
    } classes[] = {
        {&upcalls, "forebay/Upcalls"},   {&string_class, "java/lang/String"}, {&bytes_class, "[B"},
        {&split_class, "forebay/Split"}, {&counter_class, "forebay/Counter"},
    };
    static const struct {
        jmethodID *method;
        const char *name, *signature;
    } methods[] = {
        {&c_string, "cString", "(Ljava/lang/String;)[B"},
        {&string, "string", "([B)Ljava/lang/String;"},
        {&exception, "exception", "(I[B)Ljava/lang/Throwable;"},
        {&counter, "counter", "([BJZ)Lforebay/Counter;"},
        {&outcome, "outcome", "(JZ)Lforebay/Committer$Outcome;"},
        {&split, "split", "([B[BIJJJ)Lforebay/Split;"},
        {&plan, "plan", "(J[Lforebay/Split;)Lforebay/Plan;"},
        {&log_line, "log", "(I[B)V"},
        {&credentials, "credentials", "(Lforebay/Credentials$Source;[BJ)Z"},
    };
    JNIEnv *env;
    (void)reserved;
    vm = loader;
    if (forebay_abi_version() != FOREBAY_ABI_VERSION) return JNI_ERR;
    if ((*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_10)) return JNI_ERR;
    for (size_t i = 0; i < sizeof classes / sizeof *classes; i++) {
        jclass found = (*env)->FindClass(env, classes[i].name);
        if (!found || !(*classes[i].class = (*env)->NewWeakGlobalRef(env, found))) return JNI_ERR;
    }
    for (size_t i = 0; i < sizeof methods / sizeof *methods; i++) {
        *methods[i].method = (*env)->GetStaticMethodID(env, upcalls, methods[i].name, methods[i].signature);
        if (!*methods[i].method) return JNI_ERR;
    }
    return JNI_VERSION_10;
}

static bool threw(JNIEnv *env) { return (*env)->ExceptionCheck(env); }

static jobject upcall(JNIEnv *env, jmethodID method, ...) {
    if (threw(env)) return NULL;
    va_list arguments;
    va_start(arguments, method);
    jobject result = (*env)->CallStaticObjectMethodV(env, upcalls, method, arguments);
    va_end(arguments);
    return threw(env) ? NULL : result;
}

/* Sets the first exception aside, since JNI takes almost no call while one is pending. */
static void postpone(call *c) {
    if (!c->thrown) c->thrown = (*c->env)->ExceptionOccurred(c->env);
    (*c->env)->ExceptionClear(c->env);
}

static void out_of_memory(JNIEnv *env, const char *message) {
    jclass class = (*env)->FindClass(env, "java/lang/OutOfMemoryError");
    if (class) (*env)->ThrowNew(env, class, message);
}

void *allocate(JNIEnv *env, size_t size) {
    void *memory = calloc(1, size);
    if (!memory) out_of_memory(env, "no native memory is left");
    return memory;
}

void *scratch(call *c, size_t count, size_t size) {
    struct block *block = allocate(c->env, sizeof *block + count * size);
    if (!block) return postpone(c), NULL;
    block->next = c->blocks;
    return (c->blocks = block)->data;
}

size_t length(call *c, jarray array) { return array ? (size_t)(*c->env)->GetArrayLength(c->env, array) : 0; }

/* Ends the copy with a NUL, and drops the local reference. */
static forebay_bytes blob(call *c, jbyteArray array) {
    size_t len = length(c, array);
    jbyte *data = array ? scratch(c, len + 1, 1) : NULL;
    if (data) (*c->env)->GetByteArrayRegion(c->env, array, 0, (jsize)len, data);
    (*c->env)->DeleteLocalRef(c->env, array);
    return (forebay_bytes){(const uint8_t *)data, len};
}

const char *text(call *c, jstring given) {
    jbyteArray utf8 = given ? upcall(c->env, c_string, given) : NULL;
    postpone(c);
    return (const char *)blob(c, utf8).data;
}

const char **texts(call *c, jobjectArray strings) {
    size_t n = length(c, strings);
    const char **all = scratch(c, n, sizeof *all);
    for (size_t i = 0; all && i < n; i++) {
        jstring one = (*c->env)->GetObjectArrayElement(c->env, strings, (jsize)i);
        all[i] = text(c, one);
        (*c->env)->DeleteLocalRef(c->env, one);
    }
    return all;
}

const forebay_option *options(call *c, jobjectArray pairs) {
    _Static_assert(sizeof(forebay_option) == 2 * sizeof(char *), "an option is a key and then a value");
    return (const forebay_option *)texts(c, pairs);
}

const forebay_bytes *blobs(call *c, jobjectArray arrays) {
    size_t n = length(c, arrays);
    forebay_bytes *all = scratch(c, n, sizeof *all);
    for (size_t i = 0; all && i < n; i++) all[i] = blob(c, (*c->env)->GetObjectArrayElement(c->env, arrays, (jsize)i));
    return all;
}

const jint *ints(call *c, jintArray array) {
    jint *all = scratch(c, length(c, array), sizeof *all);
    if (all) (*c->env)->GetIntArrayRegion(c->env, array, 0, (jsize)length(c, array), all);
    return all;
}

const jlong *longs(call *c, jlongArray array) {
    jlong *all = scratch(c, length(c, array), sizeof *all);
    if (all) (*c->env)->GetLongArrayRegion(c->env, array, 0, (jsize)length(c, array), all);
    return all;
}

static jbyteArray java_bytes(JNIEnv *env, const void *data, size_t len) {
    if (threw(env)) return NULL;
    if (len > INT32_MAX) return out_of_memory(env, "a result is too large for a Java array"), NULL;
    jbyteArray array = (*env)->NewByteArray(env, (jsize)len);
    if (array) (*env)->SetByteArrayRegion(env, array, 0, (jsize)len, data);
    return array;
}

static jbyteArray java_text(JNIEnv *env, const char *utf8) { return java_bytes(env, utf8, strlen(utf8)); }

bool finish(call *c, forebay_error *error) {
    JNIEnv *env = c->env;
    for (struct block *next; c->blocks; c->blocks = next) {
        next = c->blocks->next;
        free(c->blocks);
    }
    if (error && !c->thrown) {
        c->thrown = upcall(env, exception, forebay_error_code(error), java_text(env, forebay_error_message(error)));
    }
    forebay_error_free(error);
    if (c->thrown) (*env)->Throw(env, c->thrown);
    return !threw(env);
}

jbyteArray java_buffer(JNIEnv *env, forebay_buffer *buffer) {
    forebay_bytes bytes = forebay_buffer_bytes(buffer);
    jbyteArray array = buffer ? java_bytes(env, bytes.data, bytes.len) : NULL;
    forebay_buffer_free(buffer);
    return array;
}

/* Makes each element in a frame of its own, so that local references do not pile up. */
static jobjectArray java_array(JNIEnv *env, jclass class, size_t n, jobject make(JNIEnv *, const void *, size_t),
                               const void *source) {
    jobjectArray array = threw(env) ? NULL : (*env)->NewObjectArray(env, (jsize)n, class, NULL);
    for (size_t i = 0; array && i < n && (*env)->PushLocalFrame(env, 8) == 0; i++) {
        jobject element = make(env, source, i);
        if (element) (*env)->SetObjectArrayElement(env, array, (jsize)i, element);
        (*env)->PopLocalFrame(env, NULL);
        if (threw(env)) return NULL;
    }
    return array;
}

static jobject buffer_at(JNIEnv *env, const void *buffers, size_t index) {
    const forebay_buffer *buffer = ((forebay_buffer *const *)buffers)[index];
    forebay_bytes bytes = forebay_buffer_bytes(buffer);
    return buffer ? java_bytes(env, bytes.data, bytes.len) : NULL;
}

jobjectArray java_buffers(JNIEnv *env, forebay_buffer **buffers, jsize n) {
    jobjectArray array = java_array(env, bytes_class, (size_t)n, buffer_at, buffers);
    for (jsize i = 0; i < n; i++) forebay_buffer_free(buffers[i]);
    return array;
}

static jobject name_at(JNIEnv *env, const void *names, size_t index) {
    return upcall(env, string, java_text(env, forebay_names_get(names, index)));
}

jobjectArray java_names(JNIEnv *env, forebay_names *names) {
    jobjectArray array = java_array(env, string_class, forebay_names_count(names), name_at, names);
    forebay_names_free(names);
    return array;
}

static jobject split_at(JNIEnv *env, const void *splits, size_t index) {
    forebay_split s;
    if (!finish(&(call){.env = env}, forebay_plan_split(splits, index, &s))) return NULL;
    return upcall(env, split, java_bytes(env, s.bytes.data, s.bytes.len), java_text(env, s.partition), s.bucket,
                  s.file_count, s.row_count, s.file_bytes);
}

jobject java_plan(JNIEnv *env, jlong snapshot, forebay_plan *splits) {
    jobjectArray array = java_array(env, split_class, forebay_plan_count(splits), split_at, splits);
    forebay_plan_free(splits);
    return upcall(env, plan, snapshot, array);
}

jobject java_outcome(JNIEnv *env, jlong snapshot, bool applied) { return upcall(env, outcome, snapshot, applied); }

static jobject counter_at(JNIEnv *env, const void *counters, size_t index) {
    const forebay_counter *one = (const forebay_counter *)counters + index;
    return upcall(env, counter, java_text(env, one->name), one->value, one->is_gauge);
}

jobjectArray java_counters(JNIEnv *env, const forebay_counter *counters, jsize n) {
    return java_array(env, counter_class, (size_t)n, counter_at, counters);
}

/* Runs inside a call from Java, which may have thrown already. What the logger throws is dropped. */
void log_to_java(void *context, int32_t level, const char *message) {
    call c = {0};
    (void)context;
    if ((*vm)->GetEnv(vm, (void **)&c.env, JNI_VERSION_10)) return;
    JNIEnv *env = c.env;
    postpone(&c);
    jbyteArray line = java_text(env, message);
    if (line) (*env)->CallStaticVoidMethod(env, upcalls, log_line, level, line);
    (*env)->ExceptionClear(env);
    (*env)->DeleteLocalRef(env, line);
    finish(&c, NULL);
    (*env)->DeleteLocalRef(env, c.thrown);
}

/* Lets any thread call Java. One of Forebay's joins as a daemon, and only until `leave`, so the JVM can exit. */
static JNIEnv *enter(bool *attached) {
    JNIEnv *env = NULL;
    *attached = (*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_10) == JNI_EDETACHED &&
                (*vm)->AttachCurrentThreadAsDaemon(vm, (void **)&env, NULL) == JNI_OK;
    return env;
}

static void leave(bool attached) {
    if (attached) (*vm)->DetachCurrentThread(vm);
}

bool ask_java(void *source, const char *resource, forebay_credentials *out) {
    bool attached;
    JNIEnv *env = enter(&attached);
    if (!env) return false;
    jbyteArray name = java_text(env, resource);
    bool answered = name && (*env)->CallStaticBooleanMethod(env, upcalls, credentials, source, name, J(out));
    answered &= !threw(env);
    (*env)->ExceptionClear(env);
    (*env)->DeleteLocalRef(env, name);
    leave(attached);
    return answered;
}

void forget_java(void *source) {
    bool attached;
    JNIEnv *env = enter(&attached);
    if (env) (*env)->DeleteGlobalRef(env, source);
    leave(attached);
}
