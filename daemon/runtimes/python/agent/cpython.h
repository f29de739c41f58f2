/* The part of CPython that the agent uses. One binary serves every version, so there is no
 * Python.h: functions are declared here, and members are found through the layout from Wick. */
#pragma once

#include <string.h>

#include "../layouts.generated.h"
#include "wick/agent.h"

typedef struct py_object py_object;
typedef struct py_thread_state py_thread_state;
typedef struct py_frame py_frame; /* a frame object before 3.11, then an interpreter frame */

/* For the agent's own variables that hooks read, which saves a load each time. */
#define OWN __attribute__((visibility("hidden")))

extern OWN py_layout layout;

/* The top `bits` bits of a well-mixed hash. */
static inline size_t hash_bits(uint64_t key, int bits) {
    return key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits);
}

/* The member of a structure that `layout.member` locates, as an lvalue. */
#define MEMBER(type, structure, member) (*(__typeof__(type) *)((char *)(structure) + layout.member))
#define OBJECT_AT(structure, member) MEMBER(py_object *, structure, member)

/* Bits of tp_flags, the same in every version. */
enum {
    FLAG_HEAP_TYPE = 1 << 9,
    FLAG_COLLECTED = 1 << 14,
    FLAG_LIST = 1 << 25,
    FLAG_TUPLE = 1 << 26,
    FLAG_STRING = 1 << 28,
    FLAG_DICT = 1 << 29,
};
#define FLAG_TYPE (1UL << 31)

typedef struct {
    const char *name;
    py_object *(*function)(py_object *self, py_object *arguments);
    int flags;
    const char *documentation;
} py_method;

enum {
    METHOD_ANY_ARGUMENTS = 1,
    METHOD_NO_ARGUMENTS = 4,
    METHOD_ONE_ARGUMENT = 8
};

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
 */
extern py_object PyCell_Type, PyCode_Type, PyDict_Type, PyFrozenSet_Type, PyFunction_Type,
    PyList_Type, PyModule_Type, PySet_Type, PyTuple_Type, _Py_NoneStruct;
extern py_object *PyExc_DeprecationWarning, *PyExc_GeneratorExit, *PyExc_RecursionError,
    *PyExc_RuntimeError, *PyExc_TimeoutError;
extern char _PyRuntime[];

const char *Py_GetVersion(void);
int Py_IsInitialized(void);
void *PyInterpreterState_Main(void);
py_thread_state *PyThreadState_New(void *interpreter);
py_thread_state *PyThreadState_Get(void);
void PyThreadState_Clear(py_thread_state *thread);
void PyThreadState_DeleteCurrent(void);
py_thread_state *PyEval_SaveThread(void);
void PyEval_RestoreThread(py_thread_state *thread);
int PyThread_acquire_lock(void *lock, int wait);
void PyThread_release_lock(void *lock);

int Py_AddPendingCall(int (*function)(void *), void *argument);
py_object *PyEval_GetGlobals(void);
py_object *PyWeakref_NewRef(py_object *object, py_object *callback);

void Py_IncRef(py_object *object);
void Py_DecRef(py_object *object); /* takes NULL */
py_object *Py_BuildValue(const char *format, ...);
py_object *PyErr_Occurred(void);
void PyErr_Clear(void);
py_object *PyCFunction_NewEx(py_method *method, py_object *self, py_object *module);
py_object *PyObject_Call(py_object *callable, py_object *arguments, py_object *keywords);
py_object *PyObject_CallNoArgs(py_object *callable);
py_object *PyObject_CallMethod(py_object *object, const char *name, const char *format, ...);
py_object *PyObject_GetAttrString(py_object *object, const char *name);
int PyObject_SetAttrString(py_object *object, const char *name, py_object *value);
py_object *PyModule_New(const char *name);
py_object *PyModule_GetDict(py_object *module);
py_object *PyImport_GetModuleDict(void);
py_object *PySys_GetObject(const char *name);
py_object *PyDict_GetItem(py_object *dict, py_object *key);
py_object *PyDict_GetItemString(py_object *dict, const char *key);
int PyDict_SetItemString(py_object *dict, const char *key, py_object *value);
int PyDict_Next(py_object *dict, ptrdiff_t *position, py_object **key, py_object **value);
int PyList_Insert(py_object *list, ptrdiff_t index, py_object *item);
int PyList_SetSlice(py_object *list, ptrdiff_t start, ptrdiff_t end, py_object *items);
long PyLong_AsLong(py_object *number);
py_object *PyUnicode_FromFormat(const char *format, ...);
py_object *PyUnicode_InternFromString(const char *text);
ptrdiff_t PyUnicode_GetLength(py_object *string);
uint32_t PyUnicode_ReadChar(py_object *string, ptrdiff_t index);
int PyUnicode_CompareWithASCIIString(py_object *string, const char *text);

/* For the debugger. */
int PyGILState_Ensure(void);
void PyGILState_Release(int state);
unsigned long PyThread_get_thread_ident(void);
unsigned long PyThread_start_new_thread(void (*function)(void *), void *argument);
int PyThreadState_SetAsyncExc(unsigned long thread, py_object *exception);
int PyErr_ExceptionMatches(py_object *exception);
void PyErr_SetString(py_object *exception, const char *message);
py_object *Py_CompileStringExFlags(const char *source, const char *file, int start, void *flags,
                                   int optimize);
py_object *PyEval_EvalCode(py_object *code, py_object *globals, py_object *locals);
py_object *PyEval_GetBuiltins(void);
py_object *PyEval_GetFrame(void);
py_object *PyFrame_GetCode(py_object *frame);
int PyFrame_GetLineNumber(py_object *frame);
py_object *PyBytes_FromStringAndSize(const char *bytes, ptrdiff_t size);
const char *PyBytes_AsString(py_object *bytes);
py_object *PySequence_Concat(py_object *first, py_object *second);
py_object *PyTuple_GetSlice(py_object *tuple, ptrdiff_t start, ptrdiff_t end);
WK_AGENT_WEAK void PyFrame_LocalsToFast(py_object *frame, int clear);
WK_AGENT_WEAK void PyThreadState_EnterTracing(py_thread_state *thread);
WK_AGENT_WEAK void PyThreadState_LeaveTracing(py_thread_state *thread);

WK_AGENT_WEAK py_object *_PyType_Lookup(py_object *type, py_object *name);

static inline py_object *none(void) {
    return &_Py_NoneStruct;
}

static inline char *runtime_state(void) {
    return _PyRuntime;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
 */

static inline void release_reference(py_object **reference) {
    Py_DecRef(*reference);
}

/* A local that holds a new reference, or NULL. */
#define OWNED __attribute__((cleanup(release_reference)))

static inline py_object *type_of(py_object *object) {
    return OBJECT_AT(object, object_type);
}

static inline bool type_has(py_object *type, unsigned long flags) {
    return MEMBER(unsigned long, type, type_flags) & flags;
}

static inline bool is_string(py_object *object) {
    return object && type_has(type_of(object), FLAG_STRING);
}

static inline bool string_is(py_object *object, const char *text) {
    return is_string(object) && PyUnicode_CompareWithASCIIString(object, text) == 0;
}

/* Of a tuple, list or bytes object. */
static inline ptrdiff_t length_of(py_object *object) {
    return MEMBER(ptrdiff_t, object, object_length);
}

static inline py_object **tuple_items(py_object *tuple) {
    return &OBJECT_AT(tuple, tuple_items);
}

static inline py_object **list_items(py_object *list) {
    return MEMBER(py_object **, list, list_items);
}

/* From 3.14 the low bits of a reference in a frame are tags. */
static inline py_object *untagged(py_object *reference) {
    return (py_object *)((char *)reference - ((uintptr_t)reference & 7));
}

static inline py_object *code_of(py_frame *frame) {
    return untagged(OBJECT_AT(frame, frame_code));
}

static inline py_frame *current_frame(py_thread_state *thread) {
    if (layout.thread_cframe == PY_ABSENT)
        return MEMBER(py_frame *, thread, thread_frame);
    return MEMBER(py_frame *, MEMBER(void *, thread, thread_cframe), cframe_frame);
}
