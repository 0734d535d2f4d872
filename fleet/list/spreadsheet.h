// What a spreadsheet makes of an id, and cells of CSV that it shows as they were written.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "fleet/list/csv_row.h"

namespace keygrove {

// A list whose column of ids has this name had each id go through KeptAsText. A spreadsheet that
// drops such apostrophes drops this one too.
inline constexpr std::string_view kMarkedIdColumn = "'device_id";

// An export's header starts with these columns, and goes on with the list's other ones.
inline constexpr size_t kOwnExportColumns = 4;
std::string ExportHeader(bool marks_ids);
bool IsExportHeader(const Cells& header);

// In quotes if it holds anything that some spreadsheet takes for a separator.
std::string CsvCell(std::string_view text);

// Whether a spreadsheet would run it.
bool StartsAsFormula(std::string_view text);

// With an apostrophe in front if a spreadsheet would take it for a formula, a number, a date or a
// truth value, or if it starts with one already.
std::string KeptAsText(std::string_view text);
// Undoes that.
std::string WithoutTextMark(std::string_view text);

// For the other columns in plain CSV: with an apostrophe in front only of what would be run, or of
// what would otherwise read back as that.
std::string KeptFromRunning(std::string_view text);
// Undoes that.
std::string WithoutFormulaMark(std::string_view text);

// What is left of an id on its ways through a spreadsheet: "007", "'007" and "+7.0" all give "7". A
// date also gives its numbers, and a long number what Excel keeps of it.
std::vector<std::string> ResavedForms(std::string_view id);

// A spreadsheet may have made this id of another if that has one of these among its ResavedForms.
std::vector<std::string> FormsOfOriginals(std::string_view id);

}  // namespace keygrove
