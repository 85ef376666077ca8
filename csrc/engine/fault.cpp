#include "engine/fault.h"

#include <ATen/ops/from_blob.h>
#include <c10/util/StringUtil.h>

#include <map>
#include <mutex>

namespace tk {
namespace {

// All of an error that does not fit in a Fault.
struct Report {
  std::string text;
  ScalarType dtype;
  bool is_index_error;
  int64_t size_above_detail;

  auto operator<=>(const Report&) const = default;
};

constexpr int64_t kDetailMask = std::numeric_limits<int32_t>::max();

struct Reports {
  std::mutex mutex;
  std::map<Report, int32_t> tags;
  std::vector<const Report*> by_tag{nullptr};
};

Reports& reports() {
  static auto* const kReports = new Reports;  // threads may outlive any destructor
  return *kReports;
}

std::string text_of(int64_t stored, ScalarType dtype) {
  const c10::Scalar value = at::from_blob(&stored, {}, dtype).item();
  return value.isFloatingPoint() ? c10::str(value.toDouble()) : c10::str(value.toLong());
}

}  // namespace

Fault fault_for(std::string_view caller, const Complaint& complaint, ScalarType dtype) {
  TORCH_INTERNAL_ASSERT(!c10::isComplexType(dtype), "a Fault has no room for a complex value");
  Report report{.text = c10::str(caller, "(): ", complaint.text),
                .dtype = dtype,
                .is_index_error = complaint.is_index_error,
                .size_above_detail = complaint.size & ~kDetailMask};
  Reports& known = reports();
  const std::scoped_lock lock(known.mutex);
  const auto [entry, is_new] =
      known.tags.emplace(std::move(report), static_cast<int32_t>(known.by_tag.size()));
  if (is_new) known.by_tag.push_back(&entry->first);
  return {.detail = static_cast<int32_t>(complaint.size & kDetailMask), .tag = entry->second};
}

void raise_any(const Fault& fault) {
  if (fault.tag == 0) return;
  std::unique_lock lock(reports().mutex);
  const Report& report = *reports().by_tag.at(fault.tag);
  lock.unlock();
  std::string text = report.text;
  c10::ReplaceAll(text, "{value}", text_of(fault.value, report.dtype));
  c10::ReplaceAll(text, "{size}", c10::str(report.size_above_detail | fault.detail));
  text +=
      " (This comes from an earlier call, since the device runs behind the host. What that call "
      "wrote is not valid; all else is intact.)";
  TORCH_CHECK_INDEX(!report.is_index_error, text);
  TORCH_CHECK(false, text);
}

}  // namespace tk
