#include "vulkan/pipeline_cache.h"

#include <c10/util/StringUtil.h>

#include "engine/disk_cache.h"

namespace tk::vulkan {
namespace {

template <typename Range>
std::string bytes_of(const Range& range) {
  const auto bytes = std::as_bytes(std::span(range));
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace

// The key only finds a file, and keeps it from another driver. Within the file the driver has keys
// of its own, which cover the rest of `info`.
vk::raii::Pipeline cached_pipeline(const Adapter& adapter, const vk::raii::Device& device,
                                   std::span<const uint32_t> code,
                                   const vk::ComputePipelineCreateInfo& info) {
  const vk::PhysicalDeviceProperties driver = adapter.handle.getProperties();
  const std::string key =
      digest(c10::str(driver.vendorID, " ", driver.deviceID, " ", driver.driverVersion, " ",
                      bytes_of(driver.pipelineCacheUUID), bytes_of(code)));
  const DiskCache disk(DiskCache::default_directory());
  const std::string before = disk.read(key).value_or("");
  const vk::raii::PipelineCache cache(
      device, {.initialDataSize = before.size(), .pInitialData = before.data()});
  vk::raii::Pipeline pipeline = device.createComputePipeline(cache, info);
  const std::string after = bytes_of(cache.getData());
  if (after.size() > std::max(before.size(), sizeof(VkPipelineCacheHeaderVersionOne)))
    disk.write(key, after);
  return pipeline;
}

}  // namespace tk::vulkan
