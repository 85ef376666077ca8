#include "fuse/input.h"

#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/COW.h>
#include <c10/util/hash.h>

#include <cstring>
#include <mutex>
#include <unordered_map>

#include "engine/space.h"
#include "ops/view.h"

namespace tk {
namespace {

// Copying this much costs about what it does to hold a storage and to sample it.
constexpr size_t kSmallBytes = 8 * 1024;

// A copy takes the gaps between elements too, so it is not made of a thin slice of something large.
constexpr size_t kMaxBytesPerByteRead = 4;

// Enough to meet any write to most of a tensor, at the cost of a few cache misses.
constexpr int64_t kSamples = 8;

struct Loans {
  std::mutex mutex;
  std::unordered_map<const c10::StorageImpl*, c10::weak_intrusive_ptr<c10::StorageImpl>> storages;
  std::atomic<bool> any = false;
};

Loans& loans() {
  static auto* const kLoans = new Loans;  // other threads may outlive the statics
  return *kLoans;
}

bool is_lent(const c10::Storage& storage) {
  if (!loans().any) return false;
  const std::scoped_lock lock(loans().mutex);
  return loans().storages.contains(storage.unsafeGetStorageImpl());
}

// Whether the storage's memory came from its allocator, and has not been lent out or shared since.
bool has_one_owner(const c10::Storage& storage) {
  if (!storage.resizable() || storage.allocator() == nullptr || is_lent(storage)) return false;
  return storage.device().is_vulkan() ? !c10::impl::cow::is_cow_data_ptr(storage.data_ptr())
                                      : storage.allocator()->is_simple_data_ptr(storage.data_ptr());
}

const void* address_of(const at::Tensor& tensor) {
  return static_cast<const char*>(storage_of(tensor).data()) + offset_of(tensor);
}

size_t span_of(const at::Tensor& tensor) {
  return at::detail::computeStorageNbytes(tensor.sizes(), tensor.strides(), tensor.itemsize());
}

bool lies_in_storage(const at::Tensor& tensor) {
  return offset_of(tensor) + span_of(tensor) <= storage_of(tensor).nbytes();
}

// A hash of some elements along the diagonal, on the CPU.
uint64_t sample_of(const Input& input, const Layout& layout) {
  if (!input.hold->storage.device().is_cpu()) return 0;
  const int size = element_size(layout.dtype);
  uint64_t hash = 0;
  for (int64_t index = 0; index < kSamples; ++index) {
    int64_t offset = 0;
    for (size_t dim = 0; dim < layout.sizes.size(); ++dim)
      offset += (layout.sizes[dim] - 1) * index / (kSamples - 1) * layout.strides[dim];
    const std::string_view element(static_cast<const char*>(input.address) + (offset * size), size);
    hash = c10::hash_combine(hash, std::hash<std::string_view>()(element));
  }
  return hash;
}

}  // namespace

Version Version::frozen() const {
  Version copy = *this;
  if (copy.counter_.enabled()) copy.count_ = counter_.current_version();
  return copy;
}

void note_lent(const c10::Storage& storage) {
  if (!storage) return;
  const std::scoped_lock lock(loans().mutex);
  auto& storages = loans().storages;
  if (std::has_single_bit(storages.size()))
    std::erase_if(storages, [](const auto& loan) { return loan.second.expired(); });
  storages.emplace(storage.unsafeGetStorageImpl(), storage.getWeakStorageImpl());
  loans().any = true;
}

bool Input::is_held(const at::Tensor& tensor) {
  return (!tensor.is_cpu() || span_of(tensor) > kSmallBytes) && lies_in_storage(tensor) &&
         has_one_owner(storage_of(tensor));
}

Input Input::in(std::shared_ptr<Hold> hold, int64_t offset, const Layout& layout) {
  Input input{.memory = hold->storage.data(), .memory_bytes = hold->storage.nbytes()};
  input.address = input.origin = static_cast<const char*>(input.memory) + offset;
  input.hold = std::move(hold);
  input.sample = sample_of(input, layout);
  return input;
}

std::optional<Input> Input::copy_of(const at::Tensor& tensor, const Layout& layout) {
  const size_t bytes = layout.bytes();
  if (!tensor.is_cpu() || !lies_in_storage(tensor) ||
      bytes > std::max(kSmallBytes, kMaxBytesPerByteRead * tensor.nbytes()))
    return std::nullopt;
  Input input{.origin = address_of(tensor)};
  const int misalignment = misalignment_of(tensor);  // which the call's program counts on
  input.copy = std::make_shared<c10::DataPtr>(c10::GetCPUAllocator()->allocate(
      round_up(misalignment + static_cast<int64_t>(bytes), kVectorBytes)));
  input.address =
      std::memcpy(static_cast<char*>(input.copy->get()) + misalignment, input.origin, bytes);
  return input;
}

bool Input::stands_for(const at::Tensor& tensor, const Layout& layout) const {
  if (address_of(tensor) != origin) return false;
  return hold ? hold->storage.is_alias_of(storage_of(tensor))
              : tensor.is_cpu() && lies_in_storage(tensor) &&
                    std::memcmp(address, origin, layout.bytes()) == 0;
}

void Input::check_unchanged(const Layout& layout) const {
  TORCH_CHECK(!hold || (hold->storage.data() == memory && hold->storage.nbytes() >= memory_bytes &&
                        sample_of(*this, layout) == sample),
              "a tensor of shape ", c10::IntArrayRef(layout.sizes),
              " was changed, by an extension, a raw pointer or another thread, while a fused "
              "function had yet to read it; call its data_ptr() before the write");
}

}  // namespace tk
