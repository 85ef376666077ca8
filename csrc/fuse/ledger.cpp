#include "fuse/ledger.h"

#include <ranges>

#include "fuse/deferred.h"
#include "fuse/grid.h"
#include "fuse/reprise.h"

namespace tk {
namespace {

// The tables are emptied rather than shrunk, unless they have grown beyond this.
constexpr size_t kUsualBuckets = 128;

// As many as `cat` makes.
constexpr int kMaxPatches = 8;

template <typename Map, typename Predicate>
void drop_where(Map& map, const Predicate& is_gone) {
  for (auto entry = map.begin(); entry != map.end();)
    entry = is_gone(entry->second) ? map.erase(entry) : std::next(entry);
  if (map.empty() && map.bucket_count() > kUsualBuckets) map = {};
}

// In bytes, from the start of the storage that it updates.
int64_t start_of(const Step& update) {
  return static_cast<const char*>(update.input->address) -
         static_cast<const char*>(update.input->memory);
}

// Each version of a storage may come to be stored whole. So it takes only a few patches that are a
// small share of it, and none after the first that reads it.
bool is_worth_patching(const Step& old, const Step& patch) {
  if (patch.layout.numel() * kMaxPatches >= old.layout.numel()) return true;
  int patches = 0;
  for (const Step* under = &old; under->kind == Step::Kind::kPatched; ++patches)
    under = under->sources.front().step.get();
  const auto is_old = [&](const Origin& source) { return source.step.get() == &old; };
  return patches < (std::ranges::any_of(patch.sources, is_old) ? 1 : kMaxPatches);
}

}  // namespace

Ledger::Holder Ledger::holder_of(const Step& step) {
  if (step.is_update())
    return step.input->hold->storage.use_count() > 1 ? Holder::kAnyone : Holder::kNobody;
  const auto tensors = step.storage ? static_cast<int64_t>(step.storage.use_count()) - 1 : 0;
  if (tensors == 0) return Holder::kNobody;
  return tensors > saved_tensors(step.storage) ? Holder::kAnyone : Holder::kAutograd;
}

Ledger::Key Ledger::key_of(const Step& debt) {
  return (debt.is_update() ? debt.input->hold->storage : debt.storage).unsafeGetStorageImpl();
}

StepPtr Ledger::debt(const c10::Storage& storage) const {
  const auto found = debts_.find(storage.unsafeGetStorageImpl());
  return found != debts_.end() ? found->second : nullptr;
}

std::vector<StepPtr> Ledger::debts() const {
  return debts_ | std::views::values | std::ranges::to<std::vector>();
}

std::shared_ptr<Hold> Ledger::hold_on(const c10::Storage& storage) const {
  const auto found = holds_.find(storage.unsafeGetStorageImpl());
  return found != holds_.end() ? found->second.lock() : nullptr;
}

std::shared_ptr<Hold> Ledger::hold(const c10::Storage& storage) {
  std::shared_ptr<Hold> held = hold_on(storage);
  if (!held)
    holds_[storage.unsafeGetStorageImpl()] = held = std::make_shared<Hold>(storage, debtor_);
  return held;
}

StepPtr Ledger::add_input(Key key, Layout layout, c10::Device device, Input input) {
  auto step = std::make_shared<Step>(Step::Kind::kInput, std::move(layout), device, new_step_ids());
  step->input = std::move(input);
  inputs_[key].push_back(step);
  return step;
}

std::expected<Origin, std::string_view> Ledger::origin_of(const at::Tensor& tensor) {
  const c10::Storage& storage = storage_of(tensor);
  if (StepPtr owed = debt(storage)) {
    if (!owed->is_update()) return Origin{std::move(owed), offset_of(tensor)};
    const Layout layout = Layout::of(tensor);
    const int64_t offset = offset_of(tensor) - start_of(*owed);
    const bool is_within = owed->layout.is_dense() && layout.dtype == owed->layout.dtype &&
                           offset >= 0 && offset + layout.bytes() <= owed->layout.bytes();
    if (is_within || (offset == 0 && layout == owed->layout))
      return Origin{std::move(owed), offset};
    return std::unexpected("reads past the part of a tensor that was updated");
  }
  if (const auto reprise = reprise_of(storage)) {
    if (StepPtr step = reprise->replay([&](const Step& kept) { return replayed(kept); }))
      return Origin{std::move(step), offset_of(tensor)};
  }
  Layout layout = Layout::of(tensor);
  for (const auto& known : inputs_[storage.unsafeGetStorageImpl()]) {
    StepPtr step = known.lock();
    if (step && step->layout == layout && step->input->stands_for(tensor, layout))
      return Origin{std::move(step)};
  }
  std::optional<Input> input = Input::is_held(tensor)
                                   ? Input::in(hold(storage), offset_of(tensor), layout)
                                   : Input::copy_of(tensor, layout);
  if (!input) return std::unexpected("reads memory that has another owner");
  StepPtr step = add_input(storage.unsafeGetStorageImpl(), std::move(layout), tensor.device(),
                           std::move(*input));
  step->version = Version(tensor);
  return Origin{std::move(step)};
}

StepPtr Ledger::replayed(const Step& kept) {
  if (StepPtr known = replayed_[kept.id].lock()) return known;
  StepPtr step;
  if (kept.is_input()) {
    kept.check_unchanged();
    Input input = *kept.input;
    const Key key = input.hold ? input.hold->storage.unsafeGetStorageImpl() : nullptr;
    if (input.hold) input.hold = hold(input.hold->storage);
    for (const auto& known : inputs_[key]) {
      const StepPtr other = known.lock();
      if (other && other->layout == kept.layout && other->input->address == input.address)
        step = other;
    }
    if (!step) step = add_input(key, kept.layout, kept.device, std::move(input));
  } else {
    step = copy_of(kept);
    for (const Origin& source : kept.sources)
      step->sources.push_back({source.step ? replayed(*source.step) : nullptr, source.offset});
  }
  replayed_[kept.id] = step;
  return step;
}

void Ledger::owe(StepPtr step) {
  const Key key = key_of(*step);
  debts_[key] = std::move(step);
}

bool Ledger::write(const at::Tensor& tensor, const StepPtr& step, bool has_idle_object) {
  const StepPtr old = debt(storage_of(tensor));
  const int64_t offset = offset_of(tensor) - (old && old->is_update() ? start_of(*old) : 0);
  if (!nests(step->layout)) return false;
  if (!old) return update(tensor, step, has_idle_object);
  StepPtr value = step;
  const bool is_whole =
      offset == 0 && step->layout.dtype == old->layout.dtype &&
      (step->layout == old->layout || (step->layout.is_dense() && old->layout.is_dense() &&
                                       step->layout.numel() == old->layout.numel()));
  if (!is_whole) {
    if (old->is_update() || !is_box(step->layout, offset) || !is_worth_patching(*old, *step))
      return false;
    value = std::make_shared<Step>(Step::Kind::kPatched, old->layout, old->device, new_step_ids());
    value->depth = std::max(old->depth, step->depth) + 1;
    value->sources = {{old}, {step, offset}};
  }
  value->storage = std::move(old->storage);
  value->input = std::exchange(old->input, std::nullopt);
  value->version = old->version;
  owe(std::move(value));
  return true;
}

// Memory may lag behind only if every tensor on it can be made to wait, and so is known: the one
// that is written, and its base.
bool Ledger::update(const at::Tensor& tensor, const StepPtr& step, bool has_idle_object) {
  const c10::Storage& storage = storage_of(tensor);
  if (is_pending(storage) || !Input::is_held(tensor)) return false;
  const bool has_base = tensor.is_view() && storage.is_alias_of(storage_of(tensor._base()));
  const std::shared_ptr<Hold> held = hold(storage);
  if (storage.use_count() != 2U + (has_base ? 1 : 0) + (has_idle_object ? 1 : 0) ||
      !make_wait(tensor) || (has_base && !make_wait(tensor._base())))
    return false;
  step->input = Input::in(held, offset_of(tensor), step->layout);
  step->version = Version(tensor);
  held->tripwire->set_writes(true);
  owe(step);
  return true;
}

void Ledger::settle(const StepPtr& step, bool is_read) {
  std::shared_ptr<Hold> held;
  int64_t offset = 0;
  if (step->is_update()) {
    debts_.erase(key_of(*step));
    offset = start_of(*step);
    held = std::exchange(step->input, std::nullopt)->hold;
    held->tripwire->set_writes(false);
    inputs_.erase(held->storage.unsafeGetStorageImpl());
  } else if (step->storage) {
    debts_.erase(key_of(*step));
    if (step->stored) {
      // A tripwire must be there before any other thread can write.
      if (is_read) held = hold(step->storage);
      publish(step->storage, std::move(step->memory));
    }
    Graveyard::bury(std::move(step->storage));
  } else if (step->stored) {
    const auto bytes = static_cast<size_t>(step->layout.bytes());
    held = std::make_shared<Hold>(
        c10::Storage(c10::Storage::use_byte_size_t(), bytes, std::move(step->memory)), debtor_);
    holds_[held->storage.unsafeGetStorageImpl()] = held;
  }
  if (step->stored && is_read) {
    step->kind = Step::Kind::kInput;
    step->input = Input::in(held, offset, step->layout);
    step->depth = 0;
    step->making = {};
    step->sources.clear();
    step->siblings.clear();
    inputs_[held->storage.unsafeGetStorageImpl()].push_back(step);
  }
  Graveyard::bury(held);
}

void Ledger::sweep() {
  drop_where(debts_, [](const StepPtr& step) {
    if (holder_of(*step) != Holder::kNobody) return false;
    Graveyard::bury(std::move(step->storage));
    if (step->is_update()) {
      step->input->hold->tripwire->set_writes(false);
      Graveyard::bury(std::exchange(step->input, std::nullopt)->hold);
    }
    return true;
  });
  drop_where(holds_, std::mem_fn(&std::weak_ptr<Hold>::expired));
  drop_where(replayed_, std::mem_fn(&std::weak_ptr<Step>::expired));
  drop_where(inputs_, [](auto& steps) {
    steps.erase(std::ranges::remove_if(steps, &std::weak_ptr<Step>::expired).begin(), steps.end());
    return steps.empty();
  });
}

int64_t Ledger::excess_bytes() const {
  int64_t bytes = 0;
  for (const auto& entry : holds_) {
    const std::shared_ptr<Hold> held = entry.second.lock();
    if (held && held->storage.use_count() == 1)
      bytes += static_cast<int64_t>(held->storage.nbytes());
  }
  for (const auto& entry : debts_)
    bytes -= entry.second->is_update() ? 0 : entry.second->layout.bytes();
  return bytes;
}

}  // namespace tk
