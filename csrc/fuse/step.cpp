#include "fuse/step.h"

namespace tk {
namespace {

thread_local Graveyard* open_graveyard = nullptr;

}  // namespace

Step::~Step() {
  Graveyard::bury(std::move(storage));
  if (input) Graveyard::bury(input->hold);
}

void Step::check_unchanged() const {
  input->check_unchanged(layout);
  TORCH_CHECK(!version.has_moved(),
              "one of the variables needed for gradient computation has been modified by an "
              "inplace operation: a fused function recomputes from a tensor of shape ",
              c10::IntArrayRef(layout.sizes),
              ", which a custom or compiled operator has since written; pass it a clone()");
}

uint64_t new_step_ids(size_t count) {
  static std::atomic<uint64_t> next = 0;
  return next.fetch_add(count, std::memory_order_relaxed);
}

StepPtr copy_of(const Step& step) {
  auto copy = std::make_shared<Step>(step.kind, step.layout, step.device, step.id);
  copy->depth = step.depth;
  copy->making = step.making;
  return copy;
}

Graveyard::Graveyard() : outer_(std::exchange(open_graveyard, this)) {}

Graveyard::~Graveyard() { open_graveyard = outer_; }

void Graveyard::bury(c10::Storage storage) {
  if (storage && open_graveyard != nullptr) open_graveyard->storages_.push_back(std::move(storage));
}

void Graveyard::bury(const std::shared_ptr<Hold>& hold) {
  if (hold.use_count() == 1 && open_graveyard != nullptr) bury(std::move(hold->storage));
}

}  // namespace tk
