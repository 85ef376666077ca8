#include "vulkan/adapter.h"

#include <algorithm>
#include <bit>

#include "vulkan/buffer.h"
#include "vulkan/matrices.h"

namespace tk::vulkan {
namespace {

constexpr uint32_t kNvidia = 0x10de;

// Desktop drivers reset a job after 2 to 10 s. The slowest integrated GPUs have some 100 lanes at
// 600 MHz, which get through this in under 0.1 s: room for work_of() to be twenty times too low.
constexpr int64_t kWorkPerSubmission = int64_t{1} << 32;

// The slowest discrete ones have some 400 lanes at 1.2 GHz, and take under 0.3 s over this.
constexpr int64_t kDiscreteWorkPerSubmission = int64_t{1} << 37;

// Vulkan does not tell how many compute units a device has, so each kind gets a typical figure.
struct Kind {
  vk::PhysicalDeviceType type;
  const char* name;
  int compute_units;
  int64_t max_work = kWorkPerSubmission;
};

// In order of preference.
constexpr std::array kKinds{
    Kind{vk::PhysicalDeviceType::eDiscreteGpu, "discrete", 128, kDiscreteWorkPerSubmission},
    Kind{vk::PhysicalDeviceType::eIntegratedGpu, "integrated", 16},
    Kind{vk::PhysicalDeviceType::eVirtualGpu, "virtual", 16},
    Kind{vk::PhysicalDeviceType::eOther, "other", 16},
    Kind{vk::PhysicalDeviceType::eCpu, "software", 4},
};

// lavapipe silently ends an invocation's loops after 65,535 turns in all.
constexpr int kSoftwareTurns = 16;

// Shuffles and matrices serve only where every subgroup is known to be full and of one size.
void read_subgroups(Features& features, const vk::raii::PhysicalDevice& device) {
  // The size that the planner's constants were tuned with.
  constexpr uint32_t kPreferred = 32;
  if (device.getProperties().apiVersion < VK_API_VERSION_1_3) return;
  const auto chain =
      device.getProperties2<vk::PhysicalDeviceProperties2, vk::PhysicalDeviceVulkan11Properties,
                            vk::PhysicalDeviceVulkan13Properties>();
  const auto& subgroups = chain.get<vk::PhysicalDeviceVulkan11Properties>();
  const auto& sizes = chain.get<vk::PhysicalDeviceVulkan13Properties>();
  constexpr auto kCompute = vk::ShaderStageFlagBits::eCompute;
  const uint32_t size = std::clamp(kPreferred, sizes.minSubgroupSize, sizes.maxSubgroupSize);
  const bool varies = sizes.minSubgroupSize != sizes.maxSubgroupSize;
  const bool can_choose =
      (sizes.requiredSubgroupSizeStages & kCompute) &&
      std::cmp_greater_equal(size * sizes.maxComputeWorkgroupSubgroups, features.limits.threads);
  if (!(subgroups.subgroupSupportedOperations & vk::SubgroupFeatureFlagBits::eShuffle) ||
      !(subgroups.subgroupSupportedStages & kCompute) || (varies && !can_choose))
    return;
  features.limits.subgroup = static_cast<int>(size);
  features.chooses_subgroup = varies;
}

// For floats of 16, 32 and 64 bits, whether a mode can be set. Widths that the device does not keep
// independent get it together or not at all.
std::array<bool, 3> settable(vk::ShaderFloatControlsIndependence independence, vk::Bool32 has16,
                             vk::Bool32 has32, vk::Bool32 has64) {
  const bool both = has16 != 0 && has64 != 0;
  const bool all = both && has32 != 0;
  switch (independence) {
    case vk::ShaderFloatControlsIndependence::eAll:
      return {has16 != 0, has32 != 0, has64 != 0};
    case vk::ShaderFloatControlsIndependence::e32BitOnly:
      return {both, has32 != 0, both};
    default:
      return {all, all, all};
  }
}

void read_float_controls(Features& features, const vk::PhysicalDeviceVulkan12Properties& has) {
  const auto denormals = settable(has.denormBehaviorIndependence, has.shaderDenormPreserveFloat16,
                                  has.shaderDenormPreserveFloat32, has.shaderDenormPreserveFloat64);
  const auto even = settable(has.roundingModeIndependence, has.shaderRoundingModeRTEFloat16,
                             has.shaderRoundingModeRTEFloat32, has.shaderRoundingModeRTEFloat64);
  features.controls16 = {has.shaderSignedZeroInfNanPreserveFloat16 != 0, denormals[0], even[0]};
  features.controls32 = {has.shaderSignedZeroInfNanPreserveFloat32 != 0, denormals[1], even[1]};
  features.controls64 = {has.shaderSignedZeroInfNanPreserveFloat64 != 0, denormals[2], even[2]};
}

// Work in a queue that cannot draw does not hold up the screen's.
std::optional<uint32_t> compute_family(const vk::raii::PhysicalDevice& device) {
  using enum vk::QueueFlagBits;
  const auto families = device.getQueueFamilyProperties();
  for (const vk::QueueFlags examined : {eCompute | eGraphics, vk::QueueFlags(eCompute)}) {
    for (uint32_t family = 0; family < families.size(); ++family) {
      if ((families[family].queueFlags & examined) == eCompute) return family;
    }
  }
  return std::nullopt;
}

std::optional<Adapter> examine(const vk::raii::Instance& instance,
                               const vk::raii::PhysicalDevice& device) {
  if (device.getProperties().apiVersion < VK_API_VERSION_1_2) return std::nullopt;
  const auto offered =
      device.getFeatures2<vk::PhysicalDeviceFeatures2, vk::PhysicalDeviceVulkan11Features,
                          vk::PhysicalDeviceVulkan12Features>();
  const auto& core = offered.get<vk::PhysicalDeviceFeatures2>().features;
  const auto& features12 = offered.get<vk::PhysicalDeviceVulkan12Features>();
  const std::optional<uint32_t> family = compute_family(device);
  if (features12.bufferDeviceAddress == 0 || !family) return std::nullopt;

  const auto chain =
      device.getProperties2<vk::PhysicalDeviceProperties2, vk::PhysicalDeviceVulkan11Properties,
                            vk::PhysicalDeviceVulkan12Properties>();
  const auto& properties = chain.get<vk::PhysicalDeviceProperties2>().properties;
  const auto& properties12 = chain.get<vk::PhysicalDeviceVulkan12Properties>();
  const vk::PhysicalDeviceLimits& limits = properties.limits;
  const Kind& kind = *std::ranges::find(kKinds, properties.deviceType, &Kind::type);
  const uint32_t threads =
      std::min({256U, limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]});
  Features features{
      .name = properties.deviceName.data(),
      .driver = std::string(properties12.driverName.data()) + " " + properties12.driverInfo.data(),
      .kind = kind.name,
      .int64 = core.shaderInt64 != 0,
      .float64 = core.shaderFloat64 != 0,
      .float16 = features12.shaderFloat16 != 0,
      .narrow_storage =
          features12.storageBuffer8BitAccess != 0 &&
          offered.get<vk::PhysicalDeviceVulkan11Features>().storageBuffer16BitAccess != 0,
      .fuses_multiply_add = properties.vendorID == kNvidia,
      .cancels_terms = properties12.driverID == vk::DriverId::eMesaLlvmpipe,
      .limits = {.threads = static_cast<int>(std::bit_floor(threads)),
                 .shared_bytes = static_cast<int>(limits.maxComputeSharedMemorySize),
                 .compute_units = kind.compute_units,
                 .max_work = kind.max_work},
      .push_bytes = limits.maxPushConstantsSize,
      .max_groups = limits.maxComputeWorkGroupCount[0],
      .max_allocation = chain.get<vk::PhysicalDeviceVulkan11Properties>().maxMemoryAllocationSize};
  if (kind.type == vk::PhysicalDeviceType::eCpu) {
    features.limits.max_turns = kSoftwareTurns;
    features.limits.unrolls = false;
  }
  read_subgroups(features, device);
  if (features.float16) find_matrices(instance, device, features.limits);
  read_float_controls(features, properties12);
  // RADV's null device, which only compiles, has no memory.
  if (device.getMemoryProperties().memoryTypeCount > 0)
    features.total_memory = tensor_heap_bytes(device);
  return Adapter{device, *family, std::move(features)};
}

}  // namespace

bool lists(std::span<const vk::ExtensionProperties> extensions, std::string_view name) {
  return std::ranges::contains(extensions, name, [](const vk::ExtensionProperties& extension) {
    return std::string_view(extension.extensionName.data());
  });
}

vk::raii::Device Adapter::open() const {
  const auto flag = [](bool value) { return static_cast<vk::Bool32>(value); };
  const float priority = 1;
  const vk::DeviceQueueCreateInfo queue{
      .queueFamilyIndex = queue_family, .queueCount = 1, .pQueuePriorities = &priority};
  const vk::PhysicalDeviceFeatures core{.shaderFloat64 = flag(features.float64),
                                        .shaderInt64 = flag(features.int64)};
  const bool has_matrices = features.limits.float16_matrix.has_value();
  vk::StructureChain chain{
      vk::DeviceCreateInfo{
          .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue, .pEnabledFeatures = &core},
      vk::PhysicalDeviceVulkan11Features{.storageBuffer16BitAccess = flag(features.narrow_storage)},
      vk::PhysicalDeviceVulkan12Features{.storageBuffer8BitAccess = flag(features.narrow_storage),
                                         .shaderFloat16 = flag(features.float16),
                                         .uniformBufferStandardLayout = VK_TRUE,
                                         .timelineSemaphore = VK_TRUE,
                                         .bufferDeviceAddress = VK_TRUE,
                                         .vulkanMemoryModel = flag(has_matrices),
                                         .vulkanMemoryModelDeviceScope = flag(has_matrices)},
      vk::PhysicalDeviceVulkan13Features{.subgroupSizeControl = VK_TRUE,
                                         .computeFullSubgroups = VK_TRUE}};
  if (features.limits.subgroup == 1) chain.unlink<vk::PhysicalDeviceVulkan13Features>();
  static constexpr const char* kSubset =
      "VK_KHR_portability_subset";  // a must wherever it is offered
  if (lists(handle.enumerateDeviceExtensionProperties(), kSubset))
    chain.get<vk::DeviceCreateInfo>().setPEnabledExtensionNames(kSubset);
  MatrixFeatures matrices(features.limits);
  matrices.enable(chain.get<vk::DeviceCreateInfo>());
  return {handle, chain.get<vk::DeviceCreateInfo>()};
}

vk::PipelineShaderStageCreateInfo Adapter::stage_of(vk::ShaderModule module) const {
  vk::PipelineShaderStageCreateInfo stage{
      .stage = vk::ShaderStageFlagBits::eCompute, .module = module, .pName = "main"};
  if (features.limits.subgroup > 1)
    stage.flags = vk::PipelineShaderStageCreateFlagBits::eRequireFullSubgroups;
  if (features.chooses_subgroup) stage.pNext = &subgroup_size;
  return stage;
}

Adapters::Adapters() {
  constexpr const char* kDrivers =
      "install your GPU's Vulkan driver, or mesa-vulkan-drivers for AMD, Intel and software "
      "rendering";
  try {
    context.emplace();
  } catch (const std::runtime_error&) {
    problem = "the Vulkan loader is missing; install libvulkan1";
    return;
  }
  try {
    const vk::ApplicationInfo application{.pEngineName = "tkops", .apiVersion = VK_API_VERSION_1_3};
    vk::InstanceCreateInfo info{.pApplicationInfo = &application};
    // The loader hides drivers that are layered over another API, unless it is asked for them.
    static constexpr const char* kPortability = VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME;
    if (lists(context->enumerateInstanceExtensionProperties(), kPortability)) {
      info.flags = vk::InstanceCreateFlagBits::eEnumeratePortabilityKHR;
      info.setPEnabledExtensionNames(kPortability);
    }
    instance = vk::raii::Instance(*context, info);
    for (const vk::raii::PhysicalDevice& device : instance.enumeratePhysicalDevices()) {
      if (auto adapter = examine(instance, device)) found.push_back(*std::move(adapter));
    }
  } catch (const vk::SystemError& error) {
    problem = std::string("no Vulkan driver works (") + error.what() + "); " + kDrivers;
    return;
  }
  std::ranges::stable_sort(found, {}, [](const Adapter& adapter) {
    return std::ranges::find(kKinds, adapter.features.kind, &Kind::name);
  });
  if (found.empty())
    problem = c10::str("no device has Vulkan 1.2 with bufferDeviceAddress; ", kDrivers);
}

}  // namespace tk::vulkan
