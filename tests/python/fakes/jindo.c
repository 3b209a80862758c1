/*
 * A stand-in for JindoSDK over a local directory, with the rules of HDFS. It is compiled against the SDK's own headers.
 *
 * oss://BUCKET.ENDPOINT/PATH is ROOT/BUCKET/PATH. Its options are fs.oss.standin.root, and fs.oss.standin.rename, which
 * may be "overwrites" or "loses-replies".
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <jdo_api.h>
#include <jdo_defines.h>
#include <jdo_error.h>
#include <jdo_file_status.h>
#include <jdo_list_dir_result.h>
#include <jdo_option_keys.h>
#include <jdo_options.h>

enum { MOST_OPTIONS = 64, PAGE = 20, LONGEST_READ = 300000 };

typedef struct { char *keys[MOST_OPTIONS], *values[MOST_OPTIONS]; int count; } options;
typedef struct { const options *options; char *url; bool ready; } store;
typedef struct { int descriptor; } stream;
typedef struct { store *store; stream *stream; int32_t code; char message[512]; } context;
typedef struct { char url[2 * PATH_MAX]; struct stat facts; } status;
typedef struct { status entries[PAGE]; int64_t count; bool truncated; } listing;

static const char *option(const options *all, const char *key) {
    for (int i = all ? all->count : 0; i-- > 0;) {
        if (!strcmp(all->keys[i], key)) return all->values[i];
    }
    return "";
}

static bool is(const options *all, const char *key, const char *value) { return !strcmp(option(all, key), value); }

static bool fail(context *c, int32_t code, const char *message) {
    c->code = code;
    snprintf(c->message, sizeof c->message, "%s", message);
    return false;
}

static bool check(context *c, bool succeeded) {
    const int32_t code = errno == ENOENT      ? JDO_FILE_NOT_FOUND_ERROR
                         : errno == EEXIST    ? JDO_FILE_ALREADY_EXISTS_ERROR
                         : errno == ENOTEMPTY ? JDO_DELETE_DIRECTORY_NOT_EMPTY_ERROR
                         : errno == ENOTDIR   ? JDO_PARENT_NOT_DIRECTORY_ERROR
                                              : JDO_IO_ERROR;
    return succeeded || fail(c, code, strerror(errno));
}

/* A secret must be its id with "-secret" after it. The error quotes the secret, as a careless library's might. */
static bool locate(context *c, const char *url, char *path) {
    const options *all = c->store->options;
    const char *own = c->store->url, *bucket = own + strlen("oss://"), *secret = option(all, "fs.oss.accessKeySecret");
    snprintf(path, PATH_MAX, "%s-secret", option(all, "fs.oss.accessKeyId"));
    if (strcmp(path, secret)) return fail(c, JDO_AUTHENTICATION_FAILED_ERROR, secret);
    if (!c->store->ready || strncmp(url, own, strlen(own))) return fail(c, JDO_INVALID_PATH_ERROR, url);
    snprintf(path, PATH_MAX, "%s/%.*s%s", option(all, "fs.oss.standin.root"), (int)strcspn(bucket, "."), bucket,
             url + strlen(own));
    return true;
}

static void make_parents(char *path) {
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0777);
    }
}

JdoOptions_t jdo_createOptions() { return calloc(1, sizeof(options)); }

void jdo_setOption(JdoOptions_t handle, const char *key, const char *value) {
    options *all = handle;
    if (all->count == MOST_OPTIONS) abort();
    all->keys[all->count] = strdup(key);
    all->values[all->count++] = strdup(value);
}

void jdo_freeOptions(JdoOptions_t handle) {
    options *all = handle;
    for (int i = 0; i < all->count; i++) free(all->keys[i]), free(all->values[i]);
    free(all);
}

JdoStore_t jdo_createStore(JdoOptions_t all, const char *url) {
    store *made = malloc(sizeof *made);
    *made = (store){all, strdup(url), false};
    return made;
}

void jdo_init(JdoHandleCtx_t handle, const char *user) {
    context *c = handle;
    c->store->ready = *user && strstr(option(c->store->options, "fs.oss.endpoint"), "oss-dls");
    if (!c->store->ready) fail(c, JDO_CLIENT_ILLEGAL_CONF_ERROR, "fs.oss.endpoint is not one of OSS-HDFS");
}

void jdo_destroyStore(JdoStore_t handle) { ((store *)handle)->ready = false; }
void jdo_freeStore(JdoStore_t handle) { free(((store *)handle)->url), free(handle); }

JdoHandleCtx_t jdo_createHandleCtx2(JdoStore_t on, JdoIOContext_t file) {
    context *made = malloc(sizeof *made);
    *made = (context){on, file, 0, ""};
    return made;
}

JdoHandleCtx_t jdo_createHandleCtx1(JdoStore_t on) { return jdo_createHandleCtx2(on, NULL); }
int32_t jdo_getHandleCtxErrorCode(JdoHandleCtx_t c) { return ((context *)c)->code; }
const char *jdo_getHandleCtxErrorMsg(JdoHandleCtx_t c) { return ((context *)c)->message; }
void jdo_freeHandleCtx(JdoHandleCtx_t c) { free(c); }

JdoIOContext_t jdo_open(JdoHandleCtx_t c, const char *url, int32_t flags, int16_t permissions, JdoOptions_t more) {
    char path[PATH_MAX];
    if (!locate(c, url, path)) return NULL;
    const int mode = flags & JDO_OPEN_FLAG_READ_ONLY ? O_RDONLY
                                                     : O_WRONLY | O_CREAT | (flags & JDO_OPEN_FLAG_OVERWRITE ? O_TRUNC : O_EXCL);
    if (mode != O_RDONLY && is(more, JDO_CREATE_OPTS_IS_CREATE_PARENT, "true")) make_parents(path);
    const stream opened = {open(path, mode | O_CLOEXEC, permissions)};
    return check(c, opened.descriptor >= 0) ? memcpy(malloc(sizeof opened), &opened, sizeof opened) : NULL;
}

int64_t jdo_pread(JdoHandleCtx_t c, char *buffer, int64_t length, int64_t offset, JdoOptions_t more) {
    const ssize_t count = pread(((context *)c)->stream->descriptor, buffer, length < LONGEST_READ ? length : LONGEST_READ, offset);
    if (check(c, count >= 0) && !count) fail(c, JDO_EOF_ERROR, "end of file");
    return count;
}

int64_t jdo_write(JdoHandleCtx_t c, const char *buffer, int64_t length, JdoOptions_t more) {
    return check(c, write(((context *)c)->stream->descriptor, buffer, length) == length) ? length : -1;
}

bool jdo_close(JdoHandleCtx_t c, JdoOptions_t more) {
    const int descriptor = ((context *)c)->stream->descriptor;
    ((context *)c)->stream->descriptor = -1;
    return check(c, !close(descriptor));
}

void jdo_freeIOContext(JdoIOContext_t file) {
    if (((stream *)file)->descriptor >= 0) abort();
    free(file);
}

bool jdo_mkdir(JdoHandleCtx_t c, const char *url, bool parents, int16_t permissions, JdoOptions_t more) {
    char path[PATH_MAX];
    if (!locate(c, url, path)) return false;
    if (parents) make_parents(path);
    return check(c, !mkdir(path, permissions) || errno == EEXIST);
}

/* It never replaces a file, and moves into a directory that is there. */
bool jdo_rename(JdoHandleCtx_t handle, const char *from_url, const char *to_url, JdoOptions_t more) {
    context *c = handle;
    char from[PATH_MAX], to[2 * PATH_MAX];
    struct stat target;
    if (!locate(c, from_url, from) || !locate(c, to_url, to)) return false;
    if (!stat(to, &target) && S_ISDIR(target.st_mode)) strcat(to, strrchr(from, '/'));
    const bool overwrites = is(c->store->options, "fs.oss.standin.rename", "overwrites");
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, overwrites ? 0 : RENAME_NOREPLACE)) {
        if (errno == EEXIST) return fail(c, JDO_RENAME_DST_EXIST_AS_FILE_ERROR, to_url);
        return fail(c, access(from, F_OK) ? JDO_RENAME_SRC_NOT_FOUND_ERROR : JDO_RENAME_DST_PARENT_NOT_FOUND_ERROR, to_url);
    }
    return !is(c->store->options, "fs.oss.standin.rename", "loses-replies") || fail(c, JDO_RENAME_SRC_NOT_FOUND_ERROR, from_url);
}

static int remove_one(const char *path, const struct stat *facts, int kind, struct FTW *place) { return remove(path); }

bool jdo_remove(JdoHandleCtx_t c, const char *url, bool recursive, JdoOptions_t more) {
    char path[PATH_MAX];
    return locate(c, url, path) && check(c, !(recursive ? nftw(path, remove_one, 16, FTW_DEPTH | FTW_PHYS) : remove(path)));
}

JdoFileStatus_t jdo_getFileStatus(JdoHandleCtx_t c, const char *url, JdoOptions_t more) {
    char path[PATH_MAX];
    status found;
    snprintf(found.url, sizeof found.url, "%s", url);
    return locate(c, url, path) && check(c, !stat(path, &found.facts)) ? memcpy(malloc(sizeof found), &found, sizeof found) : NULL;
}

const char *jdo_getFileStatusPath(JdoFileStatus_t s) { return ((status *)s)->url; }
int64_t jdo_getFileStatusSize(JdoFileStatus_t s) { return ((status *)s)->facts.st_size; }
void jdo_freeFileStatus(JdoFileStatus_t s) { free(s); }

int8_t jdo_getFileStatusType(JdoFileStatus_t s) {
    return S_ISDIR(((status *)s)->facts.st_mode) ? JDO_FILE_TYPE_DIRECTORY : JDO_FILE_TYPE_FILE;
}

int64_t jdo_getFileStatusMtime(JdoFileStatus_t s) {
    const struct timespec time = ((status *)s)->facts.st_mtim;
    return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

static int by_bytes(const struct dirent **a, const struct dirent **b) { return strcmp((*a)->d_name, (*b)->d_name); }

/* A page at a time. The listing of a file is the file itself. */
JdoListDirResult_t jdo_listDir(JdoHandleCtx_t c, const char *url, bool recursive, JdoOptions_t more) {
    char path[PATH_MAX], child[2 * PATH_MAX];
    struct dirent **names = NULL;
    if (!locate(c, url, path)) return NULL;
    const int count = scandir(path, &names, NULL, by_bytes);
    if (!check(c, count >= 0 || errno == ENOTDIR)) return NULL;
    listing *page = calloc(1, sizeof *page);
    if (count < 0 && !stat(path, &page->entries->facts)) strcpy(page->entries[page->count++].url, url);
    for (int i = 0; i < count; free(names[i++])) {
        const char *name = names[i]->d_name;
        status entry;
        snprintf(entry.url, sizeof entry.url, "%s/%s", url, name);
        snprintf(child, sizeof child, "%s/%s", path, name);
        const bool seen = strcmp(entry.url, option(more, JDO_LIST_OPTS_MARKER)) <= 0;
        if (seen || !strcmp(name, ".") || !strcmp(name, "..") || stat(child, &entry.facts)) continue;
        page->truncated = page->count == PAGE;
        if (!page->truncated) page->entries[page->count++] = entry;
    }
    free(names);
    return page;
}

int64_t jdo_getListDirResultSize(JdoListDirResult_t page) { return ((listing *)page)->count; }
JdoFileStatus_t jdo_getListDirFileStatus(JdoListDirResult_t page, size_t index) { return ((listing *)page)->entries + index; }
bool jdo_isListDirResultTruncated(JdoListDirResult_t page) { return ((listing *)page)->truncated; }
const char *jdo_getListDirResultNextMarker(JdoListDirResult_t page) { return ((listing *)page)->entries[PAGE - 1].url; }
void jdo_freeListDirResult(JdoListDirResult_t page) { free(page); }
