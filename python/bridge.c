/* What ctypes cannot do safely: DLPack's capsules, callbacks that may meet a signal, and what needs
 * the headers. Python calls these functions with the GIL held. */
#include "runtime/dlpack.h"

#include <jetfuse/jetfuse.h>

#include <stdlib.h>

/* ---- The part of Python's stable ABI that is used, so that building needs no Python.h ---- */

typedef struct PyObject PyObject;

int Py_IsInitialized(void);
void Py_IncRef(PyObject *object);
void Py_DecRef(PyObject *object);
int PyGILState_Ensure(void);
void PyGILState_Release(int state);
void *PyEval_SaveThread(void);
void PyEval_RestoreThread(void *thread);
int PyErr_CheckSignals(void);
PyObject *PyErr_NoMemory(void);
void PyErr_Clear(void);
void PyErr_Fetch(PyObject **type, PyObject **value, PyObject **traceback);
void PyErr_Restore(PyObject *type, PyObject *value, PyObject *traceback);
PyObject *PyObject_CallNoArgs(PyObject *callable);
int PyObject_IsTrue(PyObject *object);
PyObject *PyBytes_FromString(const char *text);
int PyList_Append(PyObject *list, PyObject *item);
PyObject *PyCapsule_New(void *pointer, const char *name, void (*destroy)(PyObject *capsule));
int PyCapsule_IsValid(PyObject *capsule, const char *name);
void *PyCapsule_GetPointer(PyObject *capsule, const char *name);
int PyCapsule_SetName(PyObject *capsule, const char *name);

/* The one stage of a graph that is kept for nothing else, sized as the headers' wrappers would. */
JF_API jf_stage *bridge_stage(jf_graph *holder) {
    jf_stage *stage = (jf_stage *)jf_graph_stage(holder, 0);
    stage->struct_size = sizeof *stage;
    return stage;
}

/* ---- Arrays in ---- */

static const char PLAIN[] = "dltensor", VERSIONED[] = "dltensor_versioned";

static jf_status take_capsule(jf_buffer **buffer, jf_device *device, PyObject *capsule) {
    bool versioned = PyCapsule_IsValid(capsule, VERSIONED);
    if (!versioned && !PyCapsule_IsValid(capsule, PLAIN))
        return jf_set_error(JF_ERROR_ARGUMENT, "__dlpack__ gave no unused DLPack capsule");
    void *tensor = PyCapsule_GetPointer(capsule, versioned ? VERSIONED : PLAIN);
    jf_status status = versioned ? jf_buffer_from_dlpack_versioned(buffer, device, tensor)
                                 : jf_buffer_from_dlpack(buffer, device, tensor);
    if (status == JF_OK)
        PyCapsule_SetName(capsule, versioned ? "used_dltensor_versioned" : "used_dltensor");
    return status;
}

JF_API jf_status bridge_bind(jf_program *program, jf_device *device, const char *name,
                             PyObject *capsule) {
    jf_buffer *buffer = NULL;
    jf_status status = take_capsule(&buffer, device, capsule);
    if (status == JF_OK)
        status = jf_program_bind(program, name, buffer);
    jf_buffer_destroy(buffer);
    return status;
}

/* ---- Arrays out ----
 * A consumer may call a deleter on any thread, while another thread uses the device. So a tensor
 * holds the Python object that owns the buffer, and that object knows how to wait its turn. */

static void release(PyObject *owner, void *tensor) {
    free(tensor);
    if (!Py_IsInitialized())
        return;
    int state = PyGILState_Ensure();
    Py_DecRef(owner);
    PyGILState_Release(state);
}

static void delete_plain(struct DLManagedTensor *self) {
    release(((ManagedTensor *)self)->owner, self);
}

static void delete_versioned(struct DLManagedTensorVersioned *self) {
    release(((VersionedTensor *)self)->owner, self);
}

/* A consumer renames the capsule that it takes. */
static void destroy_capsule(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, PLAIN))
        delete_plain(PyCapsule_GetPointer(capsule, PLAIN));
    else if (PyCapsule_IsValid(capsule, VERSIONED))
        delete_versioned(PyCapsule_GetPointer(capsule, VERSIONED));
}

/* A capsule for the memory of `held`, a tensor that lives as long as `owner`. */
JF_API PyObject *bridge_capsule(PyObject *owner, const VersionedTensor *held, bool versioned) {
    void *tensor = malloc(sizeof(VersionedTensor));
    if (!tensor)
        return PyErr_NoMemory();
    if (versioned)
        *(VersionedTensor *)tensor = (VersionedTensor){held->major,      held->minor, owner,
                                                       delete_versioned, held->flags, held->tensor};
    else
        *(ManagedTensor *)tensor = (ManagedTensor){held->tensor, owner, delete_plain};
    PyObject *capsule = PyCapsule_New(tensor, versioned ? VERSIONED : PLAIN, destroy_capsule);
    if (capsule)
        Py_IncRef(owner);
    else
        free(tensor);
    return capsule;
}

JF_API void bridge_release(VersionedTensor *held) {
    held->deleter((struct DLManagedTensorVersioned *)held);
}

/* ---- Callbacks ----
 * ctypes swallows an exception that leaves a callback written in Python, and Ctrl-C can raise one
 * before the callback's first line. */

/* A jf_log_function that appends to a list. */
JF_API void bridge_log(void *list, const char *message) {
    int state = PyGILState_Ensure();
    PyObject *bytes = PyBytes_FromString(message);
    if (!bytes || PyList_Append(list, bytes) != 0)
        PyErr_Clear();
    Py_DecRef(bytes);
    PyGILState_Release(state);
}

typedef struct {
    PyObject *callable;
    PyObject *type, *value, *traceback; /* of what it, or a signal's handler, raised */
} Observer;

/* A jf_progress_function whose `user` points to the observer of the training that is under way. */
JF_API bool bridge_observe(void *user, const jf_progress *progress) {
    (void)progress;
    Observer *observer = *(Observer **)user;
    if (observer->type)
        return false;
    int state = PyGILState_Ensure();
    PyObject *answer = PyErr_CheckSignals() == 0 ? PyObject_CallNoArgs(observer->callable) : NULL;
    bool goes_on = answer && PyObject_IsTrue(answer) == 1;
    Py_DecRef(answer);
    PyErr_Fetch(&observer->type, &observer->value, &observer->traceback);
    PyGILState_Release(state);
    return goes_on;
}

/* jf_train() without the GIL. An exception stops it between two steps, and is raised after it. */
JF_API jf_status bridge_train(jf_trainer *trainer, const jf_stage *stage, void **user,
                              PyObject *callable) {
    Observer observer = {callable};
    void *outer = *user, *thread = PyEval_SaveThread();
    *user = &observer;
    jf_status status = jf_train(trainer, stage);
    *user = outer;
    PyEval_RestoreThread(thread);
    PyErr_Restore(observer.type, observer.value, observer.traceback);
    return status;
}
