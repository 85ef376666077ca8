#include "python/forwarder.h"

#include <array>

namespace tk::python {
namespace {

namespace py = pybind11;

// Follows the base class's fields.
struct Fields {
  vectorcallfunc call;
  PyObject* target;
};

Fields& fields_of(PyObject* self) {
  return *reinterpret_cast<Fields*>(reinterpret_cast<char*>(self) +
                                    Py_TYPE(self)->tp_vectorcall_offset);
}

PyObject* forward(PyObject* self, PyObject* const* objects, size_t count, PyObject* names) {
  return PyObject_Vectorcall(fields_of(self).target, objects, count, names);
}

}  // namespace

py::object make_forwarder(const py::type& base, py::object target) {
  const Py_ssize_t offset = reinterpret_cast<PyTypeObject*>(base.ptr())->tp_basicsize;
  std::array<PyType_Slot, 2> slots{{{Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)}, {}}};
  PyType_Spec spec{.name = "tkops.Operator",
                   .basicsize = static_cast<int>(offset + sizeof(Fields)),
                   .flags = Py_TPFLAGS_DEFAULT,
                   .slots = slots.data()};
  const auto subclass =
      py::reinterpret_steal<py::object>(PyType_FromSpecWithBases(&spec, base.ptr()));
  if (!subclass) throw py::error_already_set();
  auto* const type = reinterpret_cast<PyTypeObject*>(subclass.ptr());
  type->tp_vectorcall_offset = offset;
  type->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;

  py::object self = subclass.attr("__new__")(subclass);
  // Like the operator that it calls, the target lasts as long as the process.
  fields_of(self.ptr()) = {.call = forward, .target = target.release().ptr()};
  return self;
}

}  // namespace tk::python
