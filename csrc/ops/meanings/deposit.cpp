// Sorted entries are reduced in chunks, so that no thread walks far however many share a place. A
// chunk cannot tell where its first and last stretches of equal keys end. It hands their totals up,
// as two entries of a shorter list, which is reduced in the same way:
//
//   keys       1 1 2 3 | 3 3 3 3 | 3 4 4 5       with chunks of 4
//   stored         2                 4 4
//   handed up  1     3   3     3   3     5

#include "ops/meanings/deposit.h"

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

// What can be merged with `total`, and leaves it as it is.
Expression neutral(Reducer reducer, Expression total) {
  if (reducer != Reducer::kSum && reducer != Reducer::kProduct) return total;
  return total.like(reducer == Reducer::kSum ? -0.0 : 1.0);
}

class Scatter {
 public:
  Scatter(Formula& f, const Places& places, const Deposit& deposit)
      : f_(f), places_(places), deposit_(deposit), at_(places.first_entry) {}

  void store_directly() {
    f_.walk(places_.sizes());
    const auto [steps, exists] = places_.locate(f_);
    Value value = deposit_.values ? f_.read(places_.values, places_.table.dtype) : number();
    if (deposit_.reducer)
      value = total_of(terms_of(value, places_.start, steps, f_.constant(true, at::kBool)));
    f_.store(places_.table, places_.start, steps, value, exists);
  }

  void store_the_last() {
    const List list = sorted();
    f_.walk(with_entries(places_.start, {list.length}, {0}).sizes);
    const Expression key = of(f_.read(list.keys, list.keys.dtype));
    const Value next = key_at(list, list.keys, of(f_.index_along(at_, at::kInt)), 1);
    store(key, value_of(f_.read(list.contents.front(), at::kInt), 1), 1, key.is("ne", next));
  }

  void store_totals() {
    std::optional<List> list = sorted();
    for (bool is_first = true; list; is_first = false) list = reduce_chunks(*list, is_first);
  }

 private:
  [[nodiscard]] Expression of(Value value) const { return {f_, value}; }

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
    f_.write(in_walk, steps.to(dtype).where(exists, kNowhere));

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
  Expression key_at(const List& list, const View& keys, Expression position, int64_t ahead) {
    Expression inside = position.is("lt", list.length - ahead);
    if (ahead < 0) inside = both(inside, position.is("ge", -ahead));
    return of(f_.read(keys.as_strided(keys.sizes, keys.strides, ahead), keys.dtype))
        .where(inside, kNowhere);
  }

  Value value_of(Value entry, int64_t rank) {
    if (!deposit_.values) return number();
    const View& values = places_.values;
    return f_.load(values, first_of(values, rank),
                   steps_to(of(entry).to(Formula::step_dtype(values)), entry_dims(values.sizes),
                            entry_dims(values.strides)));
  }

  [[nodiscard]] Value steps_of(Expression key) const {
    return key.apply("maximum", 0).to(Formula::step_dtype(places_.table)) * places_.unit();
  }

  void store(Expression key, Value value, int64_t rank, Expression condition) {
    f_.store(places_.table, first_of(places_.start, rank), steps_of(key), value,
             both(condition, key.is("ne", kNowhere)));
  }

  // The entry that comes first in its place takes in what is there already.
  Tally terms_of(Value value, const View& start, Value steps, Value comes_first) {
    const ScalarType given = wide(places_.table.dtype);
    Expression term = of(value).to(element_size(given) < 4 ? at::kInt : given);
    if (deposit_.factor) term = term * f_.checked_scalar(*deposit_.factor, given);
    Expression count = of(f_.constant(1, at::kInt));
    if (deposit_.includes_table) {
      const Expression old = term.like(f_.load(places_.table, start, steps));
      term = old.apply(function_of(deposit_.reducer.value()), term).where(comes_first, term);
      count = count + comes_first;
    }
    return deposit_.averages ? Tally{term, count} : Tally{term};
  }

  [[nodiscard]] Value total_of(const Tally& tally) const {
    const Expression total = of(tally.front());
    if (!deposit_.averages) return total;
    return total.apply(c10::isFloatingType(total.dtype()) ? "div" : "div_floor", tally.back());
  }

  [[nodiscard]] Reducer reducer_of(size_t part) const {
    return part == 0 ? deposit_.reducer.value() : Reducer::kSum;
  }

  // In a walk of chunks, an entry of a list's `array` lies steps_in() from its row_start().
  [[nodiscard]] View row_start(const View& array) const {
    return replaced(array, 1, {1, 1}, {0, 0});
  }
  [[nodiscard]] Value steps_in(const View& array, Expression slot) const {
    return slot.to(Formula::step_dtype(array)) * array.strides[at_];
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
    const Expression position = of(f_.index(strides, at::kInt));
    const Expression within = of(f_.index_along(at_ + 1, at::kInt));
    const Expression at_start = within.is("eq", 0);
    const Expression at_end = within.is("eq", chunk - 1);

    const View keys = in_chunks(list.keys);
    const Expression key = key_at(list, keys, position, 0);
    const Expression begins = key.is("ne", key_at(list, keys, position, -1));
    const Expression ends = key.is("ne", key_at(list, keys, position, 1));
    const Expression entry =
        (is_first ? of(f_.read(in_chunks(list.contents.front()), at::kInt)) : position)
            .where(position.is("lt", list.length), 0);
    Tally tally;
    if (is_first) {
      tally = terms_of(value_of(entry, 2), start, steps_of(key), begins);
    } else {
      for (const View& array : list.contents)
        tally.push_back(f_.load(array, row_start(array), steps_in(array, entry)));
    }
    for (size_t part = 0; part < tally.size(); ++part)
      tally[part] = f_.scan_from(reducer_of(part), tally[part], either(begins, at_start));
    if (chunks == 1) {
      store(key, total_of(tally), 2, ends);
      return std::nullopt;
    }

    const Expression leads = key.is("eq", f_.read(keys.narrow(at_ + 1, 0, 1), keys.dtype));
    store(key, total_of(tally), 2, both(ends, either(leads, at_end).is("eq", false)));

    List above{index_array(keys.dtype, 2 * chunks), 2 * chunks, {}};
    const Expression first_slot = of(f_.index_along(at_, at::kInt)) * 2;
    const Expression own_slot = first_slot + at_end;
    const auto hand_up = [&](const View& array, Expression slot, Value value, Value condition) {
      f_.store(array, row_start(array), steps_in(array, slot), value, condition);
    };
    hand_up(above.keys, own_slot, key, either(at_start, at_end));
    for (size_t part = 0; part < tally.size(); ++part) {
      const Expression total = of(tally[part]);
      const View array =
          f_.temporary(total.dtype(), with_entries(places_.start, {above.length}, {0}).sizes);
      hand_up(array, first_slot, total, both(leads, either(ends, at_end)));
      hand_up(array, own_slot, neutral(reducer_of(part), total).where(leads, total), at_end);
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
  const bool orders = deposit.reducer == Reducer::kMaximum || deposit.reducer == Reducer::kMinimum;
  if ((orders && c10::isComplexType(dtype)) || (deposit.averages && dtype == at::kBool))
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
