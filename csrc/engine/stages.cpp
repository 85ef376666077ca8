#include "engine/stages.h"

#include <algorithm>
#include <utility>

namespace tk {
namespace {

// With 256 threads, two such tallies each fill the 16 KiB of shared memory that any device has.
constexpr int kMaxTallyWords = 8;

}  // namespace

Stages::Stages(std::span<const Node> nodes)
    : ready(nodes.size()), uniform(nodes.size()), first_word(nodes.size()) {
  for (size_t index = 0; index < nodes.size(); ++index) {
    const Node& node = nodes[index];
    int stage = 0;
    for (const int argument : node.arguments) stage = std::max(stage, ready[argument]);
    if (node.has_parts()) {
      const int own = static_cast<int>(node.arguments.size()) * words_in(node.dtype);
      while (stage < count() && words[stage] + own > kMaxTallyWords) ++stage;
      if (stage == count()) words.push_back(0);
      first_word[index] = std::exchange(words[stage], words[stage] + own);
      ++stage;
    }
    ready[index] = stage;
    uniform[index] =
        node.kind == Node::Kind::kConstant || node.kind == Node::Kind::kPart ||
        (node.kind == Node::Kind::kApply &&
         std::ranges::all_of(node.arguments, [&](int argument) { return uniform[argument]; }));
  }
}

int Stages::tally_words() const { return words.empty() ? 1 : std::ranges::max(words); }

}  // namespace tk
