#include "runtime/disk_cache.h"

#include "runtime/threads.h"
#include "support/arena.h"
#include "support/error.h"
#include "support/integer.h"
#include "support/options.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SUFFIX ".kernel"

enum {
    KEY_DIGITS = 32,
    DEFAULT_LIMIT = 256 << 20,
    LARGEST_ENTRY = 256 << 20,
    BLOCK_BYTES = 4096, /* a file takes whole blocks */
    SLACK_SHARE = 8     /* a trim frees this share of the limit, so that trims are rare */
};

static const char magic[8] = "jetfuse1";

typedef struct {
    char magic[8];
    Hash128 key, checksum;
} Header;

typedef struct {
    char chars[80];
} EntryName;

static EntryName entry_name(Hash128 key) {
    EntryName name;
    snprintf(name.chars, sizeof name.chars, "%016" PRIx64 "%016" PRIx64 SUFFIX, key.high, key.low);
    return name;
}

/* Also true of an entry that is being written, or that a killed writer left. */
static bool is_entry(const char *name) {
    return strspn(name, "0123456789abcdef") == KEY_DIGITS && strlen(name) < sizeof(EntryName) &&
           strncmp(name + KEY_DIGITS, SUFFIX, strlen(SUFFIX)) == 0;
}

static Header header_of(Hash128 key, Bytes binary) {
    Header header = {.key = key, .checksum = hash128(binary.data, binary.size)};
    memcpy(header.magic, magic, sizeof magic);
    return header;
}

jf_status disk_cache_locate(DiskCache *cache, const jf_device_options *options) {
    if (options->cache_bytes < 0)
        return FAIL(JF_ERROR_ARGUMENT, "cache_bytes is negative");
    *cache = (DiskCache){.limit = options->cache_bytes ? options->cache_bytes : DEFAULT_LIMIT};
    const char *given =
        options->cache_dir ? options->cache_dir : environment_value("JETFUSE_CACHE_DIR");
    const char *caches = environment_value("XDG_CACHE_HOME"), *home = environment_value("HOME");
    cache->unwanted = given && !*given;
    if (given)
        path_format(&cache->folder, "%s", given);
    else if (caches && caches[0] == '/')
        path_format(&cache->folder, "%s/jetfuse", caches);
    else if (home)
        path_format(&cache->folder, "%s/.cache/jetfuse", home);
    return JF_OK;
}

/* What the folder holds will be run, so nobody else may be able to put it there. */
static bool is_private(const struct stat *facts) {
    return facts->st_uid == geteuid() && !(facts->st_mode & (S_IWGRP | S_IWOTH));
}

/* Each operation opens and checks the folder anew, and reaches entries through the descriptor, so
 * the folder may be removed or replaced at any time. Gives -1 with errno set, or with errno 0 for a
 * folder that is not private. */
static int open_folder(const DiskCache *cache) {
    int folder = open(cache->folder.chars, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return -1;
    struct stat facts;
    errno = 0;
    if (fstat(folder, &facts) == 0 && is_private(&facts))
        return folder;
    close(folder);
    return -1;
}

static jf_status fail_folder(const DiskCache *cache) {
    if (!cache->folder.chars[0])
        return FAIL(JF_ERROR_IO, "there is no cache folder: set JETFUSE_CACHE_DIR or HOME");
    return FAIL(JF_ERROR_IO, "cannot use the cache folder %s: %s", cache->folder.chars,
                errno ? errno_text().chars
                      : "others own it or can write to it; it must be yours, with mode 0700");
}

static bool read_entry(int file, Hash128 key, Bytes *binary) {
    struct stat facts;
    Header header;
    if (fstat(file, &facts) != 0 || !S_ISREG(facts.st_mode) || !is_private(&facts) ||
        facts.st_size <= (off_t)sizeof header || facts.st_size > LARGEST_ENTRY)
        return false;
    binary->size = (size_t)facts.st_size - sizeof header;
    binary->data = malloc(binary->size);
    if (!binary->data || !read_all(file, &header, sizeof header) ||
        !read_all(file, binary->data, binary->size))
        return false;
    Header expected = header_of(key, *binary);
    return memcmp(&header, &expected, sizeof header) == 0;
}

bool disk_cache_read(const DiskCache *cache, Hash128 key, Bytes *binary) {
    *binary = (Bytes){0};
    int folder = open_folder(cache);
    if (folder < 0)
        return false;
    int file =
        openat(folder, entry_name(key).chars, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    close(folder);
    if (file < 0)
        return false;
    bool whole = read_entry(file, key, binary);
    if (whole) {
        futimens(file, NULL); /* marks it as used */
    } else {
        free(binary->data);
        *binary = (Bytes){0};
    }
    close(file);
    return whole;
}

bool disk_cache_is_empty(const DiskCache *cache) {
    int folder = open_folder(cache);
    DIR *listing = folder < 0 ? NULL : fdopendir(folder);
    bool empty = true;
    for (const struct dirent *item; listing && empty && (item = readdir(listing));)
        empty = !is_entry(item->d_name);
    if (listing)
        closedir(listing);
    else if (folder >= 0)
        close(folder);
    return empty;
}

/* There is no fsync: what a power cut leaves of an entry fails its checksum. */
static bool publish(int folder, Hash128 key, Bytes binary) {
    EntryName name = entry_name(key), draft;
    snprintf(draft.chars, sizeof draft.chars, "%.40s.%x.%" PRIx64, name.chars, (unsigned)gettid(),
             (uint64_t)(1e9 * seconds_now()));
    int file = openat(folder, draft.chars, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return errno == ENOENT; /* the folder has just been removed */
    Header header = header_of(key, binary);
    bool whole =
        write_all(file, &header, sizeof header) && write_all(file, binary.data, binary.size);
    whole = close(file) == 0 && whole;
    if (whole && (renameat(folder, draft.chars, folder, name.chars) == 0 || errno == ENOENT))
        return true; /* or another process has cleared the draft away */
    int cause = errno;
    unlinkat(folder, draft.chars, 0);
    errno = cause;
    return false;
}

jf_status disk_cache_write(DiskCache *cache, Hash128 key, Bytes binary) {
    if (cache->unwanted)
        return JF_OK;
    int folder = open_folder(cache);
    if (folder < 0 && errno == ENOENT && make_folders(cache->folder.chars, 0700))
        folder = open_folder(cache);
    if (folder < 0)
        return fail_folder(cache);
    jf_status status = publish(folder, key, binary) ? JF_OK : fail_folder(cache);
    close(folder);
    cache->allowance -= round_up((int64_t)(sizeof(Header) + binary.size), BLOCK_BYTES);
    if (status != JF_OK || cache->allowance >= 0)
        return status;
    cache->allowance = cache->limit / SLACK_SHARE;
    return disk_cache_trim(cache, cache->limit - cache->allowance, &(DiskUsage){0});
}

typedef struct {
    EntryName name;
    int64_t bytes;
    double used;
} Entry;

typedef struct {
    Arena arena;
    const DiskCache *cache;
    DIR *listing;
    int64_t limit;
    DiskUsage *found;
} Trim;

static int compare_use(const void *a, const void *b) {
    double first = ((const Entry *)a)->used, second = ((const Entry *)b)->used;
    return (first > second) - (first < second);
}

static jf_status remove_oldest(void *context) {
    Trim *trim = context;
    int folder = dirfd(trim->listing);
    LIST(Entry) entries = {0};
    for (const struct dirent *item; (item = readdir(trim->listing));) {
        struct stat facts;
        if (!is_entry(item->d_name) ||
            fstatat(folder, item->d_name, &facts, AT_SYMLINK_NOFOLLOW) != 0 ||
            S_ISDIR(facts.st_mode))
            continue;
        Entry entry = {.bytes = round_up(max64(facts.st_size, 1), BLOCK_BYTES),
                       .used = (double)facts.st_mtim.tv_sec + 1e-9 * (double)facts.st_mtim.tv_nsec};
        memcpy(entry.name.chars, item->d_name, strlen(item->d_name));
        PUSH(&trim->arena, entries, entry);
        trim->found->entries++;
        trim->found->bytes += entry.bytes;
    }
    if (entries.count)
        qsort(entries.items, (size_t)entries.count, sizeof(Entry), compare_use);
    int64_t left = trim->found->bytes;
    for (int i = 0; i < entries.count && left > trim->limit; left -= entries.items[i++].bytes)
        if (unlinkat(folder, entries.items[i].name.chars, 0) != 0 && errno != ENOENT)
            return fail_folder(trim->cache);
    return JF_OK;
}

jf_status disk_cache_trim(const DiskCache *cache, int64_t limit, DiskUsage *found) {
    *found = (DiskUsage){0};
    int folder = open_folder(cache);
    if (folder < 0)
        return errno == ENOENT ? JF_OK : fail_folder(cache);
    Trim trim = {{0}, cache, fdopendir(folder), limit, found};
    jf_status status =
        trim.listing ? arena_try(&trim.arena, remove_oldest, &trim) : fail_folder(cache);
    if (trim.listing)
        closedir(trim.listing);
    else
        close(folder);
    arena_free(&trim.arena);
    return status;
}

#undef jf_cache_clear
jf_status jf_cache_clear(const jf_device_options *options, int64_t *bytes_freed) {
    jf_device_options own;
    DiskCache cache;
    DiskUsage found;
    TRY(READ_OPTIONS(jf_device_options, &own, options));
    TRY(disk_cache_locate(&cache, &own));
    TRY(disk_cache_trim(&cache, 0, &found));
    if (bytes_freed)
        *bytes_freed = found.bytes;
    return JF_OK;
}
