#include "amd_backend.h"

#include <c10/core/CPUAllocator.h>

#include <algorithm>
#include <cstdlib>

#include "vulkan/adapter.h"
#include "vulkan/compiler.h"

namespace tk::test {
namespace {

constexpr auto kCompute = vk::ShaderStageFlagBits::eCompute;

vulkan::Adapters adapters_with(const std::string& chip) {
  setenv("RADV_FORCE_FAMILY", chip.c_str(), /*overwrite=*/1);
  vulkan::Adapters adapters;
  unsetenv("RADV_FORCE_FAMILY");
  return adapters;
}

const vulkan::Adapter& find_adapter(const vulkan::Adapters& adapters, std::string_view name) {
  std::string chip(name);
  std::ranges::transform(chip, chip.begin(), ::toupper);
  const auto found = std::ranges::find_if(adapters.found, [&](const vulkan::Adapter& adapter) {
    return adapter.features.driver.starts_with("radv") && adapter.features.name.contains(chip);
  });
  TORCH_CHECK(found != adapters.found.end(), "RADV has no null device for ", chip,
              "; install mesa-vulkan-drivers");
  return *found;
}

// With every feature that it has, and the extension that reports on compiled code.
vk::raii::Device open(const vulkan::Adapter& adapter) {
  const auto features =
      adapter.handle
          .getFeatures2<vk::PhysicalDeviceFeatures2, vk::PhysicalDeviceVulkan11Features,
                        vk::PhysicalDeviceVulkan12Features, vk::PhysicalDeviceVulkan13Features,
                        vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR>();
  auto enabled = features.get<vk::PhysicalDeviceFeatures2>();
  enabled.features.robustBufferAccess = VK_FALSE;  // it would change the code
  const float priority = 1;
  const vk::DeviceQueueCreateInfo queue{
      .queueFamilyIndex = adapter.queue_family, .queueCount = 1, .pQueuePriorities = &priority};
  const char* const extension = VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME;
  return {adapter.handle, vk::DeviceCreateInfo{.pNext = &enabled,
                                               .queueCreateInfoCount = 1,
                                               .pQueueCreateInfos = &queue,
                                               .enabledExtensionCount = 1,
                                               .ppEnabledExtensionNames = &extension}};
}

}  // namespace

struct AmdBackend::Driver {
  explicit Driver(const std::string& chip)
      : adapters(adapters_with(chip)),
        adapter(find_adapter(adapters, chip)),
        device(open(adapter)) {
    const vk::DescriptorSetLayoutBinding binding{
        .descriptorType = vk::DescriptorType::eUniformBufferDynamic,
        .descriptorCount = 1,
        .stageFlags = kCompute};
    set_layout = device.createDescriptorSetLayout({.bindingCount = 1, .pBindings = &binding});
    const vk::PushConstantRange pushed{.stageFlags = kCompute, .size = adapter.features.push_bytes};
    layout = device.createPipelineLayout({.setLayoutCount = 1,
                                          .pSetLayouts = &*set_layout,
                                          .pushConstantRangeCount = 1,
                                          .pPushConstantRanges = &pushed});
  }

  vulkan::Adapters adapters;
  const vulkan::Adapter& adapter;
  vk::raii::Device device;
  vk::raii::DescriptorSetLayout set_layout{nullptr};
  vk::raii::PipelineLayout layout{nullptr};
};

AmdBackend::AmdBackend(const std::string& chip) : AmdBackend(std::make_unique<Driver>(chip)) {}

// Planned as for one compute unit, so that small tensors get the kernels of large ones.
AmdBackend::AmdBackend(std::unique_ptr<Driver> driver)
    : Backend([&] {
        Limits limits = driver->adapter.features.limits;
        limits.compute_units = 1;
        return limits;
      }()),
      driver_(std::move(driver)) {}

AmdBackend::~AmdBackend() = default;

c10::Allocator& AmdBackend::allocator() { return *c10::GetCPUAllocator(); }

testing::AssertionResult AmdBackend::has_no_spills() const {
  if (compiled.empty()) return testing::AssertionFailure() << "nothing was compiled";
  for (const auto& [source, statistics] : compiled) {
    for (const char* name : {"Spilled SGPRs", "Spilled VGPRs", "Scratch size"}) {
      if (statistics.at(name) == 0) continue;
      return testing::AssertionFailure() << name << " is " << statistics.at(name) << " on "
                                         << driver_->adapter.features.name << " in\n"
                                         << source.constants;
    }
  }
  return testing::AssertionSuccess();
}

std::unique_ptr<Kernel> AmdBackend::compile(const Source& source) {
  const vk::raii::Device& device = driver_->device;
  const std::vector<uint32_t> code = vulkan::compile_shader(source, driver_->adapter.features);
  const vk::raii::ShaderModule module(
      device, {.codeSize = code.size() * sizeof(uint32_t), .pCode = code.data()});
  const vk::raii::Pipeline pipeline = device.createComputePipeline(
      nullptr, {.flags = vk::PipelineCreateFlagBits::eCaptureStatisticsKHR,
                .stage = driver_->adapter.stage_of(*module),
                .layout = *driver_->layout});
  Compiled& result = compiled.emplace_back(source);
  for (const auto& statistic : device.getPipelineExecutableStatisticsKHR({.pipeline = *pipeline}))
    result.statistics[statistic.name.data()] = statistic.value.u64;
  return std::make_unique<Kernel>();
}

}  // namespace tk::test
