// No group may wait for another, so a row that is split across groups takes three steps: the total
// of each split, a scan of those totals, and a scan of each split that starts from them.

#include "engine/cuts.h"
#include "engine/families/segments.h"
#include "engine/handover.h"
#include "engine/plan.h"

namespace tk {
namespace {

using Kind = Node::Kind;

int scan_in(const Program& program) { return program.find(Kind::kScan).front(); }

// The program up to its scan, which goes to `output`.
Program scan_alone(Program program, Operand output) {
  drop_writes(program);
  program.add_output(program.add_part(scan_in(program), 0), std::move(output));
  program.prune();
  return program;
}

// Scans `totals` in place. It has the program's rows, but they run along `dim` alone.
Program scan_of_totals(const Program& program, const Operand& totals, size_t dim, int64_t count) {
  Program between{.sizes = program.sizes, .reduced = program.reduced};
  for (size_t other = 0; other < between.sizes.size(); ++other) {
    if (between.reduced[other]) between.sizes[other] = other == dim ? count : 1;
  }
  Node scan = program.nodes[scan_in(program)];
  scan.arguments = {between.add_input(scan.dtype, totals)};
  between.add_output(between.add_part(between.add(std::move(scan)), 0), totals);
  return between;
}

// Has the scan go on from `before`, which has an element for each row. `running` is its kPart.
void go_on_from(Program& program, int running, const Operand& before) {
  const Node scan = program.nodes[scan_in(program)];
  const int start = program.add_input(scan.dtype, before);
  const int own = program.add_part(scan_in(program), 0);
  program.nodes[running] = {.dtype = scan.dtype,
                            .arguments = {start, own},
                            .function = std::string(function_of(scan.reducer))};
}

// The first of the reduced dims, along which pieces follow each other.
size_t slowest_in_row(const Program& program) {
  size_t dim = 0;
  while (!program.reduced[dim] || program.sizes[dim] == 1) ++dim;
  return dim;
}

// Offsets come first: a cut between rows for their sake may leave no row that has to be cut.
std::optional<size_t> scan_dim_to_cut(const Program& program, const Limits& limits) {
  const auto dim = oversized_dim(program, limits);
  return dim ? dim : dim_to_cut(program, reading_order(program), limits);
}

// Halves `dim` until a piece fits, or is better cut between its rows.
int64_t piece_length(Program piece, size_t dim, const Limits& limits) {
  std::optional<size_t> cut;
  do {
    piece.sizes[dim] = ceil_div(piece.sizes[dim], 2);
    cut = scan_dim_to_cut(piece, limits);
  } while (piece.sizes[dim] > 1 && cut && piece.reduced[*cut]);
  return piece.sizes[dim];
}

}  // namespace

void Plan::add_scan(Program program) {
  const Limits& limits = backend_->limits();
  const DimOrder order = reading_order(program);
  if (const auto dim = scan_dim_to_cut(program, limits)) {
    if (program.reduced[*dim]) return add_scan_in_pieces(program);
    for (Program& half : halves(program, *dim)) add(std::move(half));
    return;
  }

  const ScanSplit split = split_scan(program, limits);
  int64_t set_bytes = 0;
  if (split.count > 1) {
    const ScalarType dtype = program.nodes[scan_in(program)].dtype;
    const Operand first_set = reserve_array(dtype, program.sizes, select(program, order, false));
    const Program head = scan_alone(program, first_set);
    set_bytes = split_bytes(head);
    reserve((split.count - 1) * set_bytes);
    launches_.push_back(make_launch(head, schedule_scan_totals(head, split, limits), *backend_));

    Operand sets = first_set;
    const size_t dim = slowest_in_row(program);
    sets.strides[dim] = set_bytes;
    add(scan_of_totals(program, sets, dim, split.count));

    Operand seeds = first_set;
    seeds.reach = ((split.count - 1) * set_bytes) + element_size(c10::kLong);
    program.add({.kind = Kind::kPosition, .dtype = c10::kLong, .operand = std::move(seeds)});
  }
  launches_.push_back(
      make_launch(program, schedule_scan(program, split, set_bytes, limits), *backend_));
}

void Plan::add_scan_in_pieces(const Program& program) {
  const ScalarType dtype = program.nodes[scan_in(program)].dtype;
  const DimOrder rows = select(program, reading_order(program), /*reduced=*/false);
  Operand before = reserve_array(dtype, program.sizes, rows);
  Operand after = reserve_array(dtype, program.sizes, rows);
  const auto linked = [&](bool is_first) {
    Program piece = program;
    const int running = program.find(Kind::kPart).front();
    if (!is_first) go_on_from(piece, running, before);
    piece.add_output(running, after);
    piece.prune();
    return piece;
  };

  const size_t dim = slowest_in_row(program);
  const int64_t size = program.sizes[dim];
  const int64_t length = piece_length(linked(/*is_first=*/false), dim, backend_->limits());
  for (int64_t start = 0; start < size; start += length) {
    Program piece = linked(start == 0);
    piece.narrow(dim, start, std::min(length, size - start));
    add(std::move(piece));
    std::swap(before, after);
  }
}

}  // namespace tk
