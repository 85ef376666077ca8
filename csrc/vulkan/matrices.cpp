#include "vulkan/matrices.h"

#include <algorithm>
#include <span>

#include "vulkan/adapter.h"

namespace tk::vulkan {
namespace {

using Switches = MatrixFeatures::Switches;

constexpr const char* kMatrixExtension = "VK_KHR_cooperative_matrix";
constexpr const char* kBfloatExtension = "VK_KHR_shader_bfloat16";

// cooperativeMatrix; and shaderBFloat16Type with shaderBFloat16CooperativeMatrix.
constexpr Switches kMatrixSwitches{.type = 1000506000, .on = {VK_TRUE}};
constexpr Switches kBfloatSwitches{.type = 1000141000, .on = {VK_TRUE, VK_FALSE, VK_TRUE}};

// VkCooperativeMatrixPropertiesKHR.
struct Offer {
  static constexpr int32_t kFloat16 = 0;
  static constexpr int32_t kFloat32 = 1;
  static constexpr int32_t kBfloat16 = 1000141000;
  static constexpr int32_t kSubgroup = 3;

  int32_t type = 1000506001;
  void* next = nullptr;
  MatrixShape shape;
  std::array<int32_t, 4> components{};  // of the two factors, the addend and the result
  VkBool32 saturates = VK_FALSE;
  int32_t scope = 0;
};

bool has(const vk::raii::PhysicalDevice& device, std::string_view extension, Switches wanted) {
  if (!lists(device.enumerateDeviceExtensionProperties(), extension)) return false;
  Switches offered{.type = wanted.type};
  VkPhysicalDeviceFeatures2 query{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                  .pNext = &offered};
  device.getDispatcher()->vkGetPhysicalDeviceFeatures2(*device, &query);
  return std::ranges::equal(offered.on, wanted.on, std::greater_equal{});
}

// The largest shape whose sides are whole vectors, and that the planner's tiles can be made of.
std::optional<MatrixShape> best_of(std::span<const Offer> offers, int32_t factor) {
  const auto volume = [](const MatrixShape& shape) {
    return shape.rows * shape.columns * shape.depth;
  };
  const auto fits = [](int side) { return side == 8 || side == 16; };
  std::optional<MatrixShape> best;
  for (const Offer& offer : offers) {
    const MatrixShape& shape = offer.shape;
    if (offer.components == std::array{factor, factor, Offer::kFloat32, Offer::kFloat32} &&
        offer.scope == Offer::kSubgroup && fits(shape.rows) && fits(shape.columns) &&
        fits(shape.depth) && (!best || volume(shape) > volume(*best)))
      best = shape;
  }
  return best;
}

// SPIR-V: a header, whose bound exceeds every id, and instructions that each start with their
// length.
constexpr size_t kBoundWord = 3;
constexpr size_t kHeaderWords = 5;
constexpr uint32_t kOpTypeFloat = 22;
constexpr uint32_t kOpTypeMatrix = 4456;

uint32_t opcode(uint32_t word) { return word & 0xffffU; }
uint32_t length(uint32_t word) { return word >> 16; }

// The id of a float type, which it declares at `place` unless that is done earlier. Moves `place`
// on.
uint32_t float_type(std::vector<uint32_t>& code, ScalarType dtype, size_t& place) {
  std::vector<uint32_t> wanted{kOpTypeFloat, 0, 8U * element_size(dtype)};
  if (dtype == at::kBFloat16) wanted.push_back(0);  // its encoding
  wanted[0] |= wanted.size() << 16;
  size_t at = kHeaderWords;
  while (at < code.size() && (code[at] != wanted[0] || code[at + 2] != wanted[2]))
    at += length(code[at]);
  if (at < place) return code[at + 1];
  if (at < code.size()) {
    wanted[1] = code[at + 1];
    code.erase(code.begin() + at, code.begin() + at + wanted.size());
  } else {
    wanted[1] = code[kBoundWord]++;
  }
  code.insert_range(code.begin() + place, wanted);
  place += wanted.size();
  return wanted[1];
}

}  // namespace

void find_matrices(const vk::raii::Instance& instance, const vk::raii::PhysicalDevice& device,
                   Limits& limits) {
  if (limits.subgroup == 1 || !has(device, kMatrixExtension, kMatrixSwitches)) return;
  const auto list = reinterpret_cast<VkResult (*)(VkPhysicalDevice, uint32_t*, Offer*)>(
      instance.getProcAddr("vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"));
  uint32_t count = 0;
  list(*device, &count, nullptr);
  std::vector<Offer> offers(count);
  list(*device, &count, offers.data());
  limits.float16_matrix = best_of(offers, Offer::kFloat16);
  if (limits.float16_matrix && has(device, kBfloatExtension, kBfloatSwitches))
    limits.bfloat16_matrix = best_of(offers, Offer::kBfloat16);
}

MatrixFeatures::MatrixFeatures(const Limits& limits) {
  if (limits.float16_matrix) {
    extensions_.push_back(kMatrixExtension);
    switches_.push_back(kMatrixSwitches);
  }
  if (limits.bfloat16_matrix) {
    extensions_.push_back(kBfloatExtension);
    switches_.push_back(kBfloatSwitches);
  }
}

void MatrixFeatures::enable(vk::DeviceCreateInfo& info) {
  extensions_.append_range(std::span(info.ppEnabledExtensionNames, info.enabledExtensionCount));
  info.enabledExtensionCount = extensions_.size();
  info.ppEnabledExtensionNames = extensions_.data();
  for (Switches& switches : switches_) switches.next = std::exchange(info.pNext, &switches);
}

void resolve_matrix_types(std::vector<uint32_t>& code) {
  for (size_t at = kHeaderWords; at < code.size(); at += length(code[at])) {
    if (opcode(code[at]) != kOpTypeMatrix) continue;
    const uint32_t type = float_type(code, static_cast<ScalarType>(code[at + 2]), at);
    code[at + 2] = type;
  }
}

}  // namespace tk::vulkan
