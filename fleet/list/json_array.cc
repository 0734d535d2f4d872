#include "fleet/list/json_array.h"

#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

constexpr size_t kLongestElement = 1 << 20;

// It follows only strings and brackets. Whatever else is wrong, the element's parser finds.
class ArrayCutter {
 public:
  ArrayCutter(ListProblems& problems, const std::function<absl::Status(const TextLine&)>& take)
      : problems_(problems), take_(take) {}

  absl::Status Run(TextLines& lines) {
    while (!has_given_up_ && !problems_.is_full()) {
      KG_ASSIGN_OR_RETURN(const std::optional<TextLine> piece, lines.NextPiece());
      if (!piece.has_value()) {
        if (!is_closed_) GiveUp("the array is never closed; the file may be cut short");
        break;
      }
      line_ = piece->number;
      std::string_view text = piece->text;
      if (depth_ == 0 && !is_closed_) text.remove_prefix(text.find('['));
      for (size_t i = 0; i < text.size() && !has_given_up_ && !problems_.is_full(); ++i) {
        KG_RETURN_IF_ERROR(Scan(text[i]));
      }
      if (!piece->goes_on && !element_.text.empty()) element_.text += '\n';
    }
    return absl::OkStatus();
  }

 private:
  absl::Status Scan(char c) {
    if (element_.text.empty() && absl::ascii_isspace(c)) return absl::OkStatus();
    if (is_closed_) {
      GiveUp("text follows the end of the array; give all devices in one");
    } else if (depth_ == 0) {
      depth_ = 1;
    } else if (depth_ == 1 && !is_in_string_ && (c == ',' || c == ']')) {
      is_closed_ = c == ']';
      const bool is_first = std::exchange(is_first_, false);
      if (element_.text.empty()) element_.number = line_;
      if (!is_closed_ || !is_first || !element_.text.empty()) {
        return take_(std::exchange(element_, {}));
      }
    } else {
      Follow(c);
    }
    return absl::OkStatus();
  }

  void Follow(char c) {
    if (element_.text.empty()) element_.number = line_;
    element_.text += c;
    if (element_.text.size() > kLongestElement) GiveUp("an element is longer than 1 MiB");
    if (std::exchange(is_escaped_, false)) return;
    if (c == '"') is_in_string_ = !is_in_string_;
    if (is_in_string_) {
      is_escaped_ = c == '\\';
    } else if (c == '[' || c == '{') {
      ++depth_;
    } else if ((c == ']' || c == '}') && depth_ > 1) {
      --depth_;
    }
  }

  void GiveUp(std::string_view why) {
    problems_.Add(line_, why);
    has_given_up_ = true;
  }

  ListProblems& problems_;
  const std::function<absl::Status(const TextLine&)>& take_;
  TextLine element_;
  uint64_t line_ = 0;
  int depth_ = 0;
  bool is_in_string_ = false;
  bool is_escaped_ = false;
  bool is_first_ = true;
  bool is_closed_ = false;
  bool has_given_up_ = false;
};

}  // namespace

absl::Status ForEachArrayElement(TextLines& lines, ListProblems& problems,
                                 const std::function<absl::Status(const TextLine&)>& take) {
  return ArrayCutter(problems, take).Run(lines);
}

}  // namespace keygrove
