#include "engine/source.h"

#include <c10/util/StringUtil.h>
#include <c10/util/hash.h>

#include <algorithm>
#include <sstream>

#include "engine/stages.h"

namespace tk {
namespace {

// In the order of the enumerators.
constexpr std::array kAccessNames{"VECTOR", "SHIFTED", "UNIFORM", "STRIDED", "SCATTERED"};

std::string calls_of_action(int first, int end) {
  std::string calls;
  for (int operand = first; operand < end; ++operand) calls += c10::str("action(", operand, ") ");
  return calls;
}

class Generator {
 public:
  explicit Generator(const Recipe& recipe)
      : recipe_(recipe),
        nodes_(recipe.nodes),
        variant_(recipe.variant),
        stages_(nodes_),
        text_(write_program(nodes_)) {
    source_.threads = variant_.threads;
    source_.argument_bytes = recipe.argument_bytes;
    source_.name = c10::str("tk_", variant_.family, text_.name);
    source_.uses_complex = std::ranges::any_of(
        text_.dtypes, [](ScalarType dtype) { return c10::isComplexType(dtype); });
    source_.uses_float64 =
        std::ranges::contains(text_.dtypes, ScalarType::Double, c10::toRealValueType);
  }

  Source generate() && {
    write_constants();
    source_.program =
        c10::str(text_.definitions, "#include \"kernels/families/", variant_.family, ".h\"\n");
    source_.constants = constants_.str();
    return std::move(source_);
  }

 private:
  template <typename Value>
  void define(std::string_view name, const Value& value) {
    constants_ << "#define " << name << " " << value << "\n";
  }

  void define_flag(std::string_view name, bool value) { define(name, value ? "true" : "false"); }

  template <typename Item>
  void define_for_operands(std::string_view type, std::string_view name, const Item& item) {
    constants_ << "constexpr " << type << " " << name << "[OPERANDS] = {" << std::boolalpha;
    for (size_t operand = 0; operand < variant_.modes.size(); ++operand) {
      constants_ << (operand > 0 ? ", " : "") << item(operand, variant_.modes[operand]);
    }
    constants_ << std::noboolalpha << "};\n";
  }

  void write_constants() {
    for (size_t value = 0; value < kAccessNames.size(); ++value)
      define(kAccessNames.at(value), value);
    define("KERNEL_NAME", source_.name);
    define("ARGUMENT_FIELDS", recipe_.argument_fields);
    define("THREADS", variant_.threads);
    define("GROUPS_PER_UNIT", variant_.groups_per_unit);
    define("THREAD_BITS", bits_in(variant_.threads));
    define("SUBGROUP_BITS", bits_in(variant_.subgroup));
    define("WIDTH", variant_.width);
    define("RUNS", variant_.runs);
    define("INNER_RANK", variant_.inner_rank);
    define("OUTER_RANK", variant_.outer_rank);
    define_flag("RAGGED", variant_.ragged);
    define_flag("PADDED", variant_.padded);
    define_flag("SKEWED", variant_.lead.has_value());
    define("LEAD", variant_.lead.value_or(0));
    define("SHARED_WORDS", variant_.shared_words);
    define("SHARED_VECTORS", variant_.shared_vectors);
    for (const auto& [name, value] : variant_.defines) define(name, value);
    write_stage_constants();
    write_operand_constants();
    define("USES_INT64", text_.dtypes.contains(ScalarType::Long));
    define("USES_FLOAT64", source_.uses_float64);
    define("USES_COMPLEX", source_.uses_complex);
    for (const std::string& function : text_.functions) define("USES_" + function, 1);
  }

  void write_stage_constants() {
    define("SETTLED", std::max(text_.settled, 1));
    define("STAGES", stages_.count());
    define("TALLY_WORDS", stages_.tally_words());
    if (stages_.count() > 0)
      constants_ << "constexpr int STAGE_WORDS[STAGES] = {" << c10::Join(", ", stages_.words)
                 << "};\n";
  }

  void write_operand_constants() {
    std::vector<const Node*> operands;  // as Program::operands() numbers them
    for (const bool is_source : {true, false}) {
      for (const Node& node : nodes_) {
        if (node.has_operand() && node.is_source() == is_source) operands.push_back(&node);
      }
    }
    const auto sources = static_cast<int>(std::ranges::count_if(nodes_, &Node::is_source));
    int widest = 0;
    define("OPERANDS", operands.size());
    define("EACH_INPUT(action)", calls_of_action(0, sources));
    define("EACH_OUTPUT(action)", calls_of_action(sources, static_cast<int>(operands.size())));
    define_for_operands("int", "SIZE", [&](size_t operand, Mode) {
      widest = std::max(widest, element_size(operands[operand]->dtype));
      return element_size(operands[operand]->dtype);
    });
    define_for_operands("bool", "POSITION", [&](size_t operand, Mode) {
      return operands[operand]->kind == Node::Kind::kPosition;
    });
    define_for_operands("int", "ACCESS", [](size_t, Mode mode) {
      return kAccessNames.at(static_cast<size_t>(mode.access));
    });
    define_for_operands("bool", "LINEAR", [](size_t, Mode mode) { return mode.linear; });
    define_for_operands("bool", "PER_ROW", [](size_t, Mode mode) { return mode.per_row; });
    define_for_operands("bool", "STAGED", [](size_t, Mode mode) { return mode.staged; });
    // For #if, since Mesa inlines every call before it drops dead code.
    define("WRITES_ELEMENTS",
           !std::ranges::all_of(std::span(variant_.modes).subspan(sources), &Mode::per_row));
    define("RUN_WORDS", std::max(widest * variant_.width, kVectorBytes) / 4);
  }

  const Recipe& recipe_;
  const std::vector<Node>& nodes_;
  const Variant& variant_;
  Stages stages_;
  ProgramText text_;
  Source source_;
  std::ostringstream constants_;
};

}  // namespace

std::vector<SourceFile> Source::files() const {
  std::vector<SourceFile> all(embedded_files().begin(), embedded_files().end());
  all.push_back({"generated/constants.h", constants.c_str()});
  all.push_back({"generated/program.h", program.c_str()});
  return all;
}

Recipe::Recipe(const Program& program, Variant variant, std::string argument_fields,
               size_t argument_bytes)
    : nodes(program.nodes),
      variant(std::move(variant)),
      argument_fields(std::move(argument_fields)),
      argument_bytes(argument_bytes) {
  for (Node& node : nodes) {
    node.constant = 0;
    node.descending = false;
    node.kept = 0;
    node.operand = {};
  }
}

size_t Recipe::Hash::operator()(const Recipe& recipe) const {
  size_t mixed = c10::get_hash(recipe.variant.family, recipe.variant.width, recipe.argument_bytes);
  for (const Mode& mode : recipe.variant.modes) mixed = c10::get_hash(mixed, mode.access);
  for (const Node& node : recipe.nodes) mixed = c10::get_hash(mixed, node.dtype, node.function);
  return mixed;
}

Source generate_source(const Recipe& recipe) { return Generator(recipe).generate(); }

}  // namespace tk
