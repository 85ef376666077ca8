// tkops._C. Its types are in tkops/_C.pyi.

#include <pybind11/stl.h>
#include <torch/csrc/DynamicTypes.h>
#include <torch/csrc/Exceptions.h>

#include "dispatch/accelerate.h"
#include "dispatch/autocast.h"
#include "dispatch/fusion_scope.h"
#include "dispatch/run.h"
#include "dispatch/writes.h"
#include "fuse/tripwire.h"
#include "python/decomposer.h"
#include "python/fast_call.h"
#include "python/forwarder.h"
#include "python/fused_call.h"
#include "python/generator.h"
#include "python/hooks.h"
#include "vulkan/exit.h"
#include "vulkan/first_use.h"
#include "vulkan/profiler.h"
#include "vulkan/runtime.h"
#include "vulkan/tensors.h"

namespace tk::python {
namespace {

namespace py = pybind11;
using ReleaseGil = py::call_guard<py::gil_scoped_release>;

std::vector<std::string> operator_names() {
  std::vector<std::string> names;
  for (const Overload& overload : overloads()) {
    if (overload.op->has(Operator::kNamed) && (names.empty() || names.back() != overload.name)) {
      names.push_back(overload.name);
    }
  }
  return names;
}

void before_first_vulkan_use(py::function function) {
  static py::handle prepare;  // never freed, since statics outlive the interpreter
  prepare = function.release();
  vulkan::before_first_use([] {
    const py::gil_scoped_acquire acquire;
    prepare();
  });
}

void resize_storage(const py::object& storage, int64_t bytes) {
  TORCH_CHECK(bytes >= 0, "a storage cannot be resized to ", bytes, " bytes");
  const c10::Storage unpacked = torch::createStorage(storage.ptr());
  const py::gil_scoped_release release;
  FusionScope::end_chain("resize_ gives out memory");
  Tripwire::trip(unpacked.unsafeGetStorageImpl());
  vulkan::resize_storage(unpacked, bytes);
}

void bind_vulkan(py::module_& module) {
  Py_AtExit(vulkan::watch_for_exit);  // in case another thread than the main one imported tkops
  py::class_<vulkan::Features>(module, "VulkanProperties")
      .def_readonly("name", &vulkan::Features::name)
      .def_readonly("driver", &vulkan::Features::driver)
      .def_readonly("kind", &vulkan::Features::kind)
      .def_readonly("total_memory", &vulkan::Features::total_memory)
      .def_readonly("int64", &vulkan::Features::int64)
      .def_readonly("float64", &vulkan::Features::float64)
      .def_property_readonly("matrix_dtypes", [](const vulkan::Features& features) {
        std::vector<std::string> names;
        if (features.limits.float16_matrix) names.emplace_back("float16");
        if (features.limits.bfloat16_matrix) names.emplace_back("bfloat16");
        return names;
      });
  module.def("vulkan_device_count", &vulkan::device_count, ReleaseGil());
  module.def("vulkan_before_first_use", before_first_vulkan_use);
  module.def("vulkan_decompose_with", decompose_with);
  module.def("vulkan_accept_generators", accept_vulkan_generators);
  module.def("vulkan_divert", divert_for_vulkan);
  module.def("vulkan_set_autocast_enabled", set_vulkan_autocast_enabled);
  module.def("vulkan_clear_autocast_cache_at", clear_autocast_cache_at);
  module.attr("VULKAN_AUTOCAST_DEVICE") = c10::DeviceTypeName(kAutocastDevice, /*lower_case=*/true);
  module.def("vulkan_resize_storage", resize_storage);
  module.def("vulkan_problem", vulkan::problem, ReleaseGil());
  module.def("vulkan_properties", vulkan::features, ReleaseGil());
  module.def("vulkan_current_device", [] { return +vulkan::current_device(); });
  module.def("vulkan_set_device", [](c10::DeviceIndex index) { vulkan::current_device() = index; });
  module.def("vulkan_synchronize", vulkan::synchronize, ReleaseGil());
  module.def("vulkan_fallback_counts", vulkan::fallback_counts);
  module.def("vulkan_reset_fallback_counts", vulkan::reset_fallback_counts);
  module.def("vulkan_empty_cache", vulkan::empty_cache, ReleaseGil());
  py::class_<vulkan::MemoryUse>(module, "VulkanMemoryUse")
      .def_readonly("allocated", &vulkan::MemoryUse::allocated)
      .def_readonly("reserved", &vulkan::MemoryUse::reserved)
      .def_readonly("peak_allocated", &vulkan::MemoryUse::peak_allocated)
      .def_readonly("peak_reserved", &vulkan::MemoryUse::peak_reserved);
  module.def("vulkan_memory_use", vulkan::memory_use, ReleaseGil());
  module.def("vulkan_reset_memory_peaks", vulkan::reset_memory_peaks, ReleaseGil());
  module.def("vulkan_free_memory", vulkan::free_memory, ReleaseGil());
  module.attr("VULKAN_TRACE_ROW") = vulkan::kTraceRow;
}

}  // namespace

PYBIND11_MODULE(_C, module) {
  py::register_local_exception_translator(
      // NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 wants it by value
      [](std::exception_ptr error) { torch::translate_exception_to_python(error); });
  bind_fused_calls(module);
  py::enum_<Writes>(module, "Writes")
      .value("NONE", Writes::kNone)
      .value("OWN", Writes::kOwn)
      .value("OWN_FOR_GOOD", Writes::kOwnForGood)
      .value("ANY", Writes::kAny);
  module.def("watch_writes", watch_writes);
  module.def("end_chains_at", end_chains_at);
  module.def("operator_names", operator_names);
  module.def("make_fast_call", make_fast_call);
  module.def("make_forwarder", make_forwarder);
  module.def(
      "kernel_count",
      [](c10::Device device) {
        return has_kernels(device) ? backend_for(device)->kernel_count() : 0;
      },
      ReleaseGil());
  py::class_<Acceleration>(module, "Acceleration").def(py::init());
  bind_vulkan(module);
}

}  // namespace tk::python
