#include "runtime/cuda/toolkit.h"

#include "support/integer.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <glob.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

#define WHEELS "/lib/python3*/site-packages/nvidia/*/lib"

/* Each folder of the variable, then the pattern; or the pattern alone. */
static const struct {
    const char *variable, *pattern;
} places[] = {{"LD_LIBRARY_PATH", ""},
              {"CONDA_PREFIX", "/lib"},
              {"CONDA_PREFIX", WHEELS},
              {"VIRTUAL_ENV", WHEELS},
              {"CUDA_HOME", "/lib64"},
              {"CUDA_PATH", "/lib64"},
              {NULL, "/usr/local/cuda/lib64"},
              {NULL, "/usr/lib/*-linux-gnu"},
              {NULL, "/usr/lib64"},
              {NULL, "/opt/cuda/lib64"},
              {NULL, "/usr/local/cuda-*/lib64"},
              {"PATH", "/.." WHEELS},
              {"HOME", "/.local" WHEELS},
              {NULL, "/usr/local/lib/python3*/dist-packages/nvidia/*/lib"}};

/* The last match of the pattern, which follows a folder's name that is taken literally. */
static bool find_match(Path *found, const char *folder, const char *pattern, const char *soname) {
    Path quoted = {""}, wanted;
    for (size_t used = 0; *folder && used + 2 < sizeof quoted.chars; folder++) {
        if (strchr("*?[\\", *folder))
            quoted.chars[used++] = '\\';
        quoted.chars[used++] = *folder;
    }
    glob_t matches = {0};
    bool any = path_format(&wanted, "%s%s/%s", quoted.chars, pattern, soname) &&
               glob(wanted.chars, 0, NULL, &matches) == 0 &&
               path_format(found, "%s", matches.gl_pathv[matches.gl_pathc - 1]) &&
               access(found->chars, R_OK) == 0;
    globfree(&matches);
    return any;
}

static void remove_last_name(Path *path) {
    char *slash = strrchr(path->chars, '/');
    *(slash ? slash : path->chars) = '\0';
}

/* CUDA 12 has a wheel for each library: nvidia/cublas/lib lies beside nvidia/cuda_nvrtc/lib. */
static bool find_beside(Path *found, const char *soname, const char *neighbour) {
    Path folder;
    path_format(&folder, "%s", neighbour);
    remove_last_name(&folder);
    if (find_match(found, folder.chars, "", soname))
        return true;
    remove_last_name(&folder);
    remove_last_name(&folder);
    return fnmatch("*/nvidia", folder.chars, 0) == 0 &&
           find_match(found, folder.chars, "/*/lib", soname);
}

/* A pip installation has this library in site-packages/jetfuse/lib, active or not. */
static bool find_in_own_environment(Path *found, const char *soname) {
    Dl_info self;
    Path folder;
    if (!dladdr(places, &self) || !path_format(&folder, "%s", self.dli_fname))
        return false;
    remove_last_name(&folder);
    return fnmatch("/*/jetfuse/lib", folder.chars, 0) == 0 &&
           find_match(found, folder.chars, "/../../nvidia/*/lib", soname);
}

static bool find_in_places(Path *found, const char *soname) {
    for (int i = 0; i < COUNT_OF(places); i++) {
        if (!places[i].variable && find_match(found, "", places[i].pattern, soname))
            return true;
        const char *folders = places[i].variable ? environment_value(places[i].variable) : NULL;
        for (Path folder; path_next(&folder, &folders);)
            if (folder.chars[0] == '/' &&
                find_match(found, folder.chars, places[i].pattern, soname))
                return true;
    }
    return false;
}

static bool ask_loader(Path *found, const char *soname, int flags) {
    void *library = dlopen(soname, RTLD_LAZY | RTLD_LOCAL | flags);
    if (!library)
        return false;
    struct link_map *map;
    bool known = dlinfo(library, RTLD_DI_LINKMAP, (void *)&map) == 0 &&
                 path_format(found, "%s", map->l_name);
    dlclose(library);
    return known;
}

/* The loader's own search comes last, because that loads the library. */
bool toolkit_find(Path *found, const char *soname, const char *neighbour, Reach reach) {
    if (neighbour && find_beside(found, soname, neighbour))
        return true;
    return reach == ANYWHERE &&
           (ask_loader(found, soname, RTLD_NOLOAD) || find_in_own_environment(found, soname) ||
            find_in_places(found, soname) || ask_loader(found, soname, RTLD_NODELETE));
}

void *toolkit_open(const char *soname, const char *neighbour, Reach reach) {
    Path path;
    return toolkit_find(&path, soname, neighbour, reach)
               ? dlopen(path.chars, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE)
               : NULL;
}

void toolkit_preload(const char *soname, const char *neighbour) {
    void *library = toolkit_open(soname, neighbour, SAME_INSTALLATION);
    if (library)
        dlclose(library);
}
