// A Vulkan layer that makes a device poorer or less reliable than it is. The environment steers it:
//
//   TK_LAYER_MINIMAL=1      only the limits and features that Vulkan 1.2 guarantees
//   TK_LAYER_NO_INT64=1     no shaderInt64, and all else as it is
//   TK_LAYER_MEMORY_MIB=n   allocations fail beyond n MiB in all
//   TK_LAYER_PIPELINES=n    no more than n pipelines can exist at once
//   TK_LAYER_LOSE=f         the function f returns VK_ERROR_DEVICE_LOST; read at every call
//   TK_LAYER_KINDS=abc      the devices' VkPhysicalDeviceTypes, a digit each
//   TK_LAYER_LOOSE=1        built-in functions are as wrong as Vulkan allows; see vulkan_loosen.h
//   TK_LAYER_COUNT=1        runs no dispatch, and prints how many each submission has

#include <vulkan/vk_layer.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "vulkan_loosen.h"

namespace {

PFN_vkGetInstanceProcAddr next_for_instance = nullptr;
PFN_vkGetDeviceProcAddr next_for_device = nullptr;
VkInstance the_instance = nullptr;
std::map<VkDeviceMemory, VkDeviceSize> allocations;
std::atomic<uint32_t> pipelines = 0;

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

template <typename Function>
Function below(const char* name) {
  return reinterpret_cast<Function>(next_for_instance(the_instance, name));
}

template <typename Function>
Function below(VkDevice device, const char* name) {
  return reinterpret_cast<Function>(next_for_device(device, name));
}

template <typename Struct>
Struct* find_in_chain(const void* chain, VkStructureType type) {
  auto* link = static_cast<VkBaseOutStructure*>(const_cast<void*>(chain));
  while (link != nullptr && link->sType != type) link = link->pNext;
  return reinterpret_cast<Struct*>(link);
}

// Takes this layer's link off the loader's chain.
template <typename Info>
auto* take_link(const void* chain, VkStructureType type) {
  auto* info = find_in_chain<Info>(chain, type);
  while (info->function != VK_LAYER_LINK_INFO) info = find_in_chain<Info>(info->pNext, type);
  auto* const link = info->u.pLayerInfo;
  info->u.pLayerInfo = link->pNext;
  return link;
}

PFN_vkGetPhysicalDeviceProperties real_properties = nullptr;
PFN_vkGetPhysicalDeviceProperties2 real_properties2 = nullptr;
PFN_vkGetPhysicalDeviceFeatures2 real_features2 = nullptr;
PFN_vkQueueSubmit real_submit = nullptr;
PFN_vkCmdDispatch real_dispatch = nullptr;
int dispatches = 0;  // since the last submission

VkResult create_instance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* callbacks,
                         VkInstance* instance) {
  next_for_instance = take_link<VkLayerInstanceCreateInfo>(
                          info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO)
                          ->pfnNextGetInstanceProcAddr;
  const VkResult result =
      below<PFN_vkCreateInstance>("vkCreateInstance")(info, callbacks, instance);
  if (result != VK_SUCCESS) return result;
  the_instance = *instance;
  real_properties = below<PFN_vkGetPhysicalDeviceProperties>("vkGetPhysicalDeviceProperties");
  real_properties2 = below<PFN_vkGetPhysicalDeviceProperties2>("vkGetPhysicalDeviceProperties2");
  real_features2 = below<PFN_vkGetPhysicalDeviceFeatures2>("vkGetPhysicalDeviceFeatures2");
  return result;
}

VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                       const VkAllocationCallbacks* callbacks, VkDevice* device) {
  const auto* link =
      take_link<VkLayerDeviceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
  next_for_device = link->pfnNextGetDeviceProcAddr;
  const auto create = reinterpret_cast<PFN_vkCreateDevice>(
      link->pfnNextGetInstanceProcAddr(the_instance, "vkCreateDevice"));
  const VkResult result = create(physical, info, callbacks, device);
  if (result != VK_SUCCESS) return result;
  real_submit = below<PFN_vkQueueSubmit>(*device, "vkQueueSubmit");
  real_dispatch = below<PFN_vkCmdDispatch>(*device, "vkCmdDispatch");
  return result;
}

void amend(VkPhysicalDevice physical, VkPhysicalDeviceProperties& properties) {
  static std::vector<VkPhysicalDevice> seen;
  if (std::ranges::find(seen, physical) == seen.end()) seen.push_back(physical);
  const auto position = static_cast<size_t>(std::ranges::find(seen, physical) - seen.begin());
  if (const std::string kinds = setting("TK_LAYER_KINDS"); position < kinds.size()) {
    properties.deviceType = static_cast<VkPhysicalDeviceType>(kinds[position] - '0');
  }
  if (setting("TK_LAYER_MINIMAL").empty()) return;
  properties.apiVersion = VK_API_VERSION_1_2;
  VkPhysicalDeviceLimits& limits = properties.limits;
  limits.maxComputeWorkGroupCount[0] = limits.maxComputeWorkGroupCount[1] = 65535;
  limits.maxComputeWorkGroupInvocations = limits.maxComputeWorkGroupSize[0] = 128;
  limits.maxComputeSharedMemorySize = 16384;
  limits.maxPushConstantsSize = 128;
  limits.maxUniformBufferRange = 16384;
  limits.minUniformBufferOffsetAlignment = 256;
  limits.maxMemoryAllocationCount = 4096;
}

void get_properties(VkPhysicalDevice physical, VkPhysicalDeviceProperties* properties) {
  real_properties(physical, properties);
  amend(physical, *properties);
}

void get_properties2(VkPhysicalDevice physical, VkPhysicalDeviceProperties2* properties) {
  real_properties2(physical, properties);
  amend(physical, properties->properties);
  if (setting("TK_LAYER_MINIMAL").empty()) return;
  if (auto* v12 = find_in_chain<VkPhysicalDeviceVulkan12Properties>(
          properties, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES)) {
    v12->denormBehaviorIndependence = v12->roundingModeIndependence =
        VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE;
  }
}

void get_features2(VkPhysicalDevice physical, VkPhysicalDeviceFeatures2* features) {
  real_features2(physical, features);
  if (!setting("TK_LAYER_NO_INT64").empty()) features->features.shaderInt64 = VK_FALSE;
  if (setting("TK_LAYER_MINIMAL").empty()) return;
  features->features.shaderInt64 = features->features.shaderFloat64 = VK_FALSE;
  if (auto* v11 = find_in_chain<VkPhysicalDeviceVulkan11Features>(
          features, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES)) {
    v11->storageBuffer16BitAccess = VK_FALSE;
  }
  if (auto* v12 = find_in_chain<VkPhysicalDeviceVulkan12Features>(
          features, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES)) {
    v12->storageBuffer8BitAccess = v12->shaderFloat16 = VK_FALSE;
  }
}

VkResult allocate(VkDevice device, const VkMemoryAllocateInfo* info,
                  const VkAllocationCallbacks* callbacks, VkDeviceMemory* memory) {
  VkDeviceSize total = info->allocationSize;
  for (const auto& [handle, bytes] : allocations) total += bytes;
  if (const std::string cap = setting("TK_LAYER_MEMORY_MIB");
      !cap.empty() && total > std::stoull(cap) << 20) {
    return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  }
  const VkResult result =
      below<PFN_vkAllocateMemory>(device, "vkAllocateMemory")(device, info, callbacks, memory);
  if (result == VK_SUCCESS) allocations[*memory] = info->allocationSize;
  return result;
}

void release(VkDevice device, VkDeviceMemory memory, const VkAllocationCallbacks* callbacks) {
  allocations.erase(memory);
  below<PFN_vkFreeMemory>(device, "vkFreeMemory")(device, memory, callbacks);
}

VkResult create_module(VkDevice device, const VkShaderModuleCreateInfo* info,
                       const VkAllocationCallbacks* callbacks, VkShaderModule* module) {
  std::vector<uint32_t> code(info->pCode, info->pCode + (info->codeSize / sizeof(uint32_t)));
  if (!setting("TK_LAYER_LOOSE").empty()) code = tk::test::loosen(code);
  VkShaderModuleCreateInfo amended = *info;
  amended.codeSize = code.size() * sizeof(uint32_t);
  amended.pCode = code.data();
  return below<PFN_vkCreateShaderModule>(device, "vkCreateShaderModule")(device, &amended,
                                                                         callbacks, module);
}

VkResult create_pipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                          const VkComputePipelineCreateInfo* infos,
                          const VkAllocationCallbacks* callbacks, VkPipeline* made) {
  if (const std::string cap = setting("TK_LAYER_PIPELINES");
      !cap.empty() && pipelines + count > std::stoul(cap)) {
    return VK_ERROR_OUT_OF_HOST_MEMORY;
  }
  pipelines += count;
  return below<PFN_vkCreateComputePipelines>(device, "vkCreateComputePipelines")(
      device, cache, count, infos, callbacks, made);
}

void destroy_pipeline(VkDevice device, VkPipeline pipeline,
                      const VkAllocationCallbacks* callbacks) {
  --pipelines;
  below<PFN_vkDestroyPipeline>(device, "vkDestroyPipeline")(device, pipeline, callbacks);
}

void dispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z) {
  if (setting("TK_LAYER_COUNT").empty()) return real_dispatch(commands, x, y, z);
  ++dispatches;
}

VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo* submits, VkFence fence) {
  if (dispatches > 0) std::cout << std::exchange(dispatches, 0) << '\n';
  return setting("TK_LAYER_LOSE") == "vkQueueSubmit" ? VK_ERROR_DEVICE_LOST
                                                     : real_submit(queue, count, submits, fence);
}

VkResult wait(VkDevice device, const VkSemaphoreWaitInfo* info, uint64_t timeout) {
  const VkResult result =
      below<PFN_vkWaitSemaphores>(device, "vkWaitSemaphores")(device, info, timeout);
  return setting("TK_LAYER_LOSE") == "vkWaitSemaphores" ? VK_ERROR_DEVICE_LOST : result;
}

PFN_vkVoidFunction for_instance(VkInstance instance, const char* name);
PFN_vkVoidFunction for_device(VkDevice device, const char* name);

PFN_vkVoidFunction replacement(const std::string& name) {
  const auto any = [](auto* function) { return reinterpret_cast<PFN_vkVoidFunction>(function); };
  static const std::map<std::string, PFN_vkVoidFunction> kReplacements{
      {"vkGetInstanceProcAddr", any(for_instance)},
      {"vkGetDeviceProcAddr", any(for_device)},
      {"vkCreateInstance", any(create_instance)},
      {"vkCreateDevice", any(create_device)},
      {"vkGetPhysicalDeviceProperties", any(get_properties)},
      {"vkGetPhysicalDeviceProperties2", any(get_properties2)},
      {"vkGetPhysicalDeviceFeatures2", any(get_features2)},
      {"vkAllocateMemory", any(allocate)},
      {"vkFreeMemory", any(release)},
      {"vkCreateShaderModule", any(create_module)},
      {"vkCreateComputePipelines", any(create_pipelines)},
      {"vkDestroyPipeline", any(destroy_pipeline)},
      {"vkCmdDispatch", any(dispatch)},
      {"vkQueueSubmit", any(submit)},
      {"vkWaitSemaphores", any(wait)}};
  const auto found = kReplacements.find(name);
  return found != kReplacements.end() ? found->second : nullptr;
}

PFN_vkVoidFunction for_instance(VkInstance instance, const char* name) {
  const PFN_vkVoidFunction ours = replacement(name);
  return ours != nullptr || next_for_instance == nullptr ? ours : next_for_instance(instance, name);
}

PFN_vkVoidFunction for_device(VkDevice device, const char* name) {
  const PFN_vkVoidFunction ours = replacement(name);
  return ours != nullptr ? ours : next_for_device(device, name);
}

}  // namespace

// NOLINTNEXTLINE(readability-*): named by the loader
VkResult vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface* pVersionStruct) {
  pVersionStruct->pfnGetInstanceProcAddr = for_instance;
  pVersionStruct->pfnGetDeviceProcAddr = for_device;
  pVersionStruct->pfnGetPhysicalDeviceProcAddr = nullptr;
  return VK_SUCCESS;
}
