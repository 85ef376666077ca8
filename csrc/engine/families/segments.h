#pragma once

// The families that go by the order of a row: scans and sorts. A group holds a segment of each of
// some rows in shared memory; kernels/families/segments.h has a picture.

#include "engine/schedule.h"

namespace tk {

/// How a scan's rows are shared out among groups.
struct ScanSplit {
  int64_t segment = 0;
  int64_t terms = 0;    ///< Of a row, that one group takes.
  int64_t count = 1;    ///< Groups to a row.
  bool across = false;  ///< See lies_across_rows().
};

ScanSplit split_scan(const Program& program, const Limits& limits);

/// With more than one split, the program's last source is otherwise unused, and holds the running
/// totals of the splits, in sets that lie `set_bytes` apart.
Schedule schedule_scan(const Program& program, const ScanSplit& split, int64_t set_bytes,
                       const Limits& limits);

/// For a program whose one output is its scan's total. Writes a set of those for each split.
Schedule schedule_scan_totals(const Program& program, const ScanSplit& split, const Limits& limits);

/// The longest segment that one group sorts.
int64_t sorted_at_once(const Program& program, const Limits& limits);

/// Sorts each segment, and puts its first Node::kept pairs straight after those of the one before.
Schedule schedule_sort(const Program& program, const Limits& limits);

/// Merges every two stretches of `sorted` pairs, which is sorted_at_once() times a power of two.
Schedule schedule_merge(const Program& program, int64_t sorted, const Limits& limits);

// What their schedulers have in common.

/// Elements that a group holds, if each takes `words` of shared memory.
int64_t slots_for(int words, const Limits& limits);

/// The shortest segment that holds a row, or else the longest that there is room for.
int64_t fitting_segment(const Program& program, int64_t slots, const Limits& limits);

/// Whether neighbours in memory belong to different rows.
bool lies_across_rows(const Program& program);

/// A group takes a `segment` of each of as many rows as fit, and a row takes `splits` groups. With
/// `across`, neighbouring threads read and write different rows.
Schedule schedule_segments(std::string_view family, const Program& program, int words,
                           int64_t segment, int64_t splits, bool across, const Limits& limits);

}  // namespace tk
