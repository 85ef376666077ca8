// Sorted entries are reduced in chunks, so that no thread walks far however many share a place. A
// chunk cannot tell where its first and last stretches of equal keys end. It hands their totals up,
// as two entries of a shorter list, which is reduced in the same way:
//
//   keys       1 1 2 3 | 3 3 3 3 | 3 4 4 5       with chunks of 4
//   stored         2                 4 4
//   handed up  1     3   3     3   3     5

#include "ops/meanings/deposit.h"

#include <c10/util/accumulate.h>

namespace tk {
namespace {

// Each list is 32 times shorter than the one before, so 65,536 entries take three launches. A
// longer chunk would leave the device too few threads for short rows.
constexpr int64_t kChunk = 64;

// The sort keeps 32-bit offsets into a row of keys.
constexpr int64_t kMaxEntries = int64_t{1} << 28;

// The key of an entry that has no place.
constexpr int64_t kNowhere = -1;

// A total, and for a mean the count of its terms.
using Tally = c10::SmallVector<Value, 2>;

// Entries, in the order of their keys. A key is the steps to a place, in Places::unit()s.
struct List {
  View keys;
  int64_t length;
  /// Of the first list, which entry each was. Of a later one, the parts of each one's Tally.
  c10::SmallVector<View, 2> contents;
};

class Scatter {
 public:
  Scatter(Formula& f, const Places& places, const Deposit& deposit)
      : f_(f), places_(places), deposit_(deposit), at_(places.first_entry) {}

  void store_directly() {
    f_.walk(places_.sizes());
    const auto [steps, exists] = places_.locate(f_);
    Value value = deposit_.values ? f_.read(places_.values, places_.table.dtype) : number();
    if (deposit_.reducer) value = total_of(terms_of(value, steps, f_.constant(true, at::kBool)));
    f_.store(places_.table, places_.start, steps, value, exists);
  }

  void store_the_last() {
    const List list = sorted();
    f_.walk(with_entries(places_.start, {list.length}, {0}).sizes);
    const Value position = f_.index_along(at_, at::kInt);
    const Value key = f_.read(list.keys, list.keys.dtype);
    const Value next = key_at(list, list.keys, position, 1);
    store(key, value_of(f_.read(list.contents.front(), at::kInt), 1), 1, test("ne", key, next));
  }

  void store_totals() {
    std::optional<List> list = sorted();
    for (bool is_first = true; list; is_first = false) list = reduce_chunks(*list, is_first);
  }

 private:
  Value test(std::string_view function, Value a, Value b) {
    return f_.apply(function, at::kBool, {a, b});
  }
  Value test(std::string_view function, Value a, int64_t b) {
    return test(function, a, f_.constant(b, f_.dtype(a)));
  }
  Value both(Value a, Value b) { return test("bitwise_and", a, b); }
  Value either(Value a, Value b) { return test("bitwise_or", a, b); }
  Value where(Value condition, Value a, Value b) {
    return f_.apply("where", f_.dtype(a), {condition, a, b});
  }
  Value times(Value value, int64_t factor, ScalarType dtype) {
    return f_.apply("mul", dtype, {f_.cast(value, dtype), f_.constant(factor, dtype)});
  }

  Value number() { return f_.checked_scalar(deposit_.number, places_.table.dtype); }

  // One of the walk's views, with other dims for its entry dims.
  [[nodiscard]] View with_entries(const View& view, c10::IntArrayRef sizes,
                                  c10::IntArrayRef strides) const {
    return replaced(view, places_.end_entry - at_, sizes, strides);
  }

  // With other dims in place of `count`, where the entries are.
  [[nodiscard]] View replaced(View view, int64_t count, c10::IntArrayRef sizes,
                              c10::IntArrayRef strides) const {
    for (auto [own, given] : {std::pair(&view.sizes, sizes), std::pair(&view.strides, strides)})
      own->insert(own->erase(own->begin() + at_, own->begin() + at_ + count), given.begin(),
                  given.end());
    return view;
  }

  // One of the walk's views at its first entry, for a walk in which the entries take `rank` dims.
  [[nodiscard]] View first_of(const View& view, int64_t rank) const {
    return with_entries(view, DimVector(rank, 1), DimVector(rank));
  }

  // An array with a row of `length` for each distinct row of indices. A row has room to be read
  // from one before its start to one after its last whole chunk.
  View index_array(ScalarType dtype, int64_t length) {
    DimVector sizes = places_.sizes();
    for (int64_t dim = 0; dim < std::ssize(sizes); ++dim) {
      if (!places_.varies(dim)) sizes[dim] = 1;
    }
    View array = with_entries(places_.start.as_strided(sizes, DimVector(sizes.size())), {1}, {1});
    int64_t count = (length > kChunk ? round_up(length, kChunk) : length) + 2;
    for (int64_t dim = array.dim() - 1; dim >= 0; --dim) {
      if (array.sizes[dim] > 1) array.strides[dim] = std::exchange(count, count * array.sizes[dim]);
    }
    array.sizes[at_] = length;
    return f_.temporary(dtype, {count}).as_strided(array.sizes, array.strides, 1);
  }

  List sorted() {
    const int64_t length = places_.entries();
    if (length > kMaxEntries) f_.refuse(c10::str(length, " indices are too many to sort"));
    const int64_t largest =
        places_.table.bytes() / element_size(places_.table.dtype) / places_.unit();
    const ScalarType dtype = largest > std::numeric_limits<int32_t>::max() ? at::kLong : at::kInt;
    const View unsorted = index_array(dtype, length);
    const View in_walk = places_.end_entry > at_ + 1
                             ? unsorted.unflatten(at_, entry_dims(places_.sizes()))
                             : unsorted;
    f_.walk(in_walk.sizes);
    const auto [steps, exists] = places_.locate(f_, places_.unit());
    f_.write(in_walk, where(exists, f_.cast(steps, dtype), f_.constant(kNowhere, dtype)));

    List list{index_array(dtype, length), length, {index_array(at::kInt, length)}};
    f_.walk(unsorted.sizes, DimMask().set(at_));
    const Value entry = f_.sort(f_.read(unsorted, dtype), /*descending=*/false, length);
    f_.write(list.keys, f_.load(unsorted, unsorted.narrow(at_, 0, 1), entry));
    f_.write(list.contents.front(), entry);
    return list;
  }

  [[nodiscard]] c10::IntArrayRef entry_dims(c10::IntArrayRef all) const {
    return all.slice(at_, places_.end_entry - at_);
  }

  // The key that lies `ahead` of `position`, or kNowhere outside the list.
  Value key_at(const List& list, const View& keys, Value position, int64_t ahead) {
    Value inside = test("lt", position, list.length - ahead);
    if (ahead < 0) inside = both(inside, test("ge", position, -ahead));
    return where(inside, f_.read(keys.as_strided(keys.sizes, keys.strides, ahead), keys.dtype),
                 f_.constant(kNowhere, keys.dtype));
  }

  Value value_of(Value entry, int64_t rank) {
    if (!deposit_.values) return number();
    const View& values = places_.values;
    return f_.load(values, first_of(values, rank),
                   steps_to(f_, f_.cast(entry, Formula::step_dtype(values)),
                            entry_dims(values.sizes), entry_dims(values.strides)));
  }

  Value steps_of(Value key) {
    return times(f_.apply("maximum", f_.dtype(key), {key, f_.constant(0, f_.dtype(key))}),
                 places_.unit(), Formula::step_dtype(places_.table));
  }

  void store(Value key, Value value, int64_t rank, Value condition) {
    f_.store(places_.table, first_of(places_.start, rank), steps_of(key), value,
             both(condition, test("ne", key, kNowhere)));
  }

  // The entry that comes first in its place takes in what is there already.
  Tally terms_of(Value value, Value steps, Value comes_first, std::optional<View> start = {}) {
    const ScalarType given = wide(places_.table.dtype);
    const ScalarType dtype = element_size(given) < 4 ? at::kInt : given;
    Value term = f_.cast(value, dtype);
    if (deposit_.factor)
      term = f_.apply("mul", dtype, {term, f_.checked_scalar(*deposit_.factor, given)});
    Value count = f_.constant(1, at::kInt);
    if (deposit_.includes_table) {
      const Value old =
          f_.cast(f_.load(places_.table, start.value_or(places_.start), steps), dtype);
      term = where(comes_first, f_.apply(function_of(*deposit_.reducer), dtype, {old, term}), term);
      count = f_.apply("add", at::kInt, {count, comes_first});
    }
    return deposit_.averages ? Tally{term, count} : Tally{term};
  }

  Value total_of(const Tally& tally) {
    if (!deposit_.averages) return tally.front();
    const ScalarType dtype = f_.dtype(tally.front());
    return f_.apply(c10::isFloatingType(dtype) ? "div" : "div_floor", dtype,
                    {tally.front(), f_.cast(tally.back(), dtype)});
  }

  [[nodiscard]] Reducer reducer_of(size_t part) const {
    return part == 0 ? deposit_.reducer.value() : Reducer::kSum;
  }

  // What can be merged with `total`, and leaves it as it is.
  Value neutral(Reducer reducer, Value total) {
    if (reducer != Reducer::kSum && reducer != Reducer::kProduct) return total;
    return f_.constant(reducer == Reducer::kSum ? -0.0 : 1.0, f_.dtype(total));
  }

  // The element of each row of a list's `array` that is its `slot`-th, in a walk of chunks.
  [[nodiscard]] View row_start(const View& array) const {
    return replaced(array, 1, {1, 1}, {0, 0});
  }
  Value steps_in(const View& array, Value slot) {
    return times(slot, array.strides[at_], Formula::step_dtype(array));
  }

  // Returns what is handed up, unless there was only one chunk.
  std::optional<List> reduce_chunks(const List& list, bool is_first) {
    const int64_t chunk = std::min(kChunk, list.length);
    const int64_t chunks = ceil_div(list.length, chunk);
    const auto in_chunks = [&](const View& array) { return array.unflatten(at_, {chunks, chunk}); };
    const View start = with_entries(places_.start, {chunks, chunk}, {0, 0});
    f_.walk(start.sizes, DimMask().set(at_ + 1));
    DimVector strides(start.dim());
    strides[at_] = chunk;
    strides[at_ + 1] = 1;
    const Value position = f_.index(strides, at::kInt);
    const Value within = f_.index_along(at_ + 1, at::kInt);

    const View keys = in_chunks(list.keys);
    const Value key = key_at(list, keys, position, 0);
    const Value begins = test("ne", key, key_at(list, keys, position, -1));
    const Value ends = test("ne", key, key_at(list, keys, position, 1));
    const Value entry =
        where(test("lt", position, list.length),
              is_first ? f_.read(in_chunks(list.contents.front()), at::kInt) : position,
              f_.constant(0, at::kInt));
    Tally tally;
    if (is_first) {
      tally = terms_of(value_of(entry, 2), steps_of(key), begins, start);
    } else {
      for (const View& array : list.contents)
        tally.push_back(f_.load(array, row_start(array), steps_in(array, entry)));
    }
    for (size_t part = 0; part < tally.size(); ++part)
      tally[part] =
          f_.scan_from(reducer_of(part), tally[part], either(begins, test("eq", within, 0)));
    if (chunks == 1) {
      store(key, total_of(tally), 2, ends);
      return std::nullopt;
    }

    const Value leads = test("eq", key, f_.read(keys.narrow(at_ + 1, 0, 1), keys.dtype));
    const Value at_end = test("eq", within, chunk - 1);
    store(key, total_of(tally), 2, both(ends, test("eq", either(leads, at_end), 0)));

    List above{index_array(keys.dtype, 2 * chunks), 2 * chunks, {}};
    const Value first_slot = times(f_.index_along(at_, at::kInt), 2, at::kInt);
    const Value own_slot = f_.apply("add", at::kInt, {first_slot, at_end});
    const auto hand_up = [&](const View& array, Value slot, Value value, Value condition) {
      f_.store(array, row_start(array), steps_in(array, slot), value, condition);
    };
    hand_up(above.keys, own_slot, key, either(at_end, test("eq", within, 0)));
    for (size_t part = 0; part < tally.size(); ++part) {
      const Value total = tally[part];
      const View array =
          f_.temporary(f_.dtype(total), with_entries(places_.start, {above.length}, {0}).sizes);
      hand_up(array, first_slot, total, both(leads, either(ends, at_end)));
      hand_up(array, own_slot, where(leads, neutral(reducer_of(part), total), total), at_end);
      above.contents.push_back(array);
    }
    return above;
  }

  Formula& f_;
  const Places& places_;
  const Deposit& deposit_;
  int64_t at_;  // the first entry dim, in every walk
};

}  // namespace

void scatter_into(Formula& f, Places places, const Deposit& deposit) {
  const ScalarType dtype = places.table.dtype;
  if (deposit.reducer && (c10::isComplexType(dtype) || (deposit.averages && dtype == at::kBool)))
    f.refuse(c10::str("it would compute with '", dtype, "'"));
  places.pair_with(f, deposit.values.value_or(View(kNoMemory, dtype, {}, {})));
  if (places.start.numel() == 0) return f.walk({0});
  if (!deposit.reducer && places.values.dtype == dtype) places.widen();
  bool differ = deposit.reducer.has_value();
  for (int64_t dim = places.first_entry; dim < places.end_entry; ++dim)
    differ |= places.values.strides[dim] != 0;

  Scatter scatter(f, places, deposit);
  if (!differ || deposit.is_distinct || places.entries() == 1) return scatter.store_directly();
  deposit.reducer ? scatter.store_totals() : scatter.store_the_last();
}

}  // namespace tk
