#include "host/domain/class_labels.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <string>
#include <utility>
#include <vector>

namespace paddock {
namespace {

using ::testing::HasSubstr;

// Returns "0=a;1=b;" for a model with `class_count` classes, or the error.
std::string ResolveLabelFile(const std::string& text, uint64_t class_count,
                             bool has_dataset = false) {
  const absl::StatusOr<ClassLabels> file = ParseClassLabels(text);
  if (!file.ok()) return GetMessage(file.status());
  const auto labels = SelectClassLabels(*file, "mine", class_count, has_dataset);
  if (!labels.ok()) return GetMessage(labels.status());
  std::string description;
  for (const auto& [index, label] : **labels)
    description += fmt::format("{}={};", index, label.name);
  return description;
}

TEST(ClassLabels, AcceptsBomAndLineEndingVariants) {
  for (const char* text : {"a\nb c", "\ufeffa\r\nb c\r\n\r\n", "a\rb c\r", " a \nb c\n"}) {
    EXPECT_EQ(ResolveLabelFile(text, 2), "0=a;1=b c;");
  }
}

TEST(ClassLabels, ReadsNumberedLinesAndJsonWithGaps) {
  for (const char* text :
       {"0  a\n2  b, c\n", "\ufeff0:a\r\n\r\n2: b, c\r\n", "2\tb, c\n0\ta", "0;a;\n2;b, c;",
        "0. a\n2. b, c", "00 - a\n02 - b, c", "Index,Name\n0,a\n2,\"b, c\"",
        "names:\n  0: a\n  2: 'b, c'", "{0: 'a',\n 2: \"b, c\"}", "{\n0: 'a',\n2: 'b, c',\n}\n",
        "0,a\n,\n2,\"b, c\"\n,\n", R"({"2": "b, c", "0": "a"})",
        "\ufeff{\"0\": [\"n01\", \"a\"],\r\n\"2\": [\"n02\", \"b, c\"]}", R"({"a": 0, "b, c": 2})",
        R"({"size": 7, "id2label": {"0": "a", "2": "b, c"}})"}) {
    EXPECT_EQ(ResolveLabelFile(text, 3), "0=a;2=b, c;") << text;
    EXPECT_EQ(ResolveLabelFile(text, 4, /*has_dataset=*/true), "0=a;2=b, c;") << text;
  }
  EXPECT_EQ(ResolveLabelFile(R"(["a", "b"])", 2), "0=a;1=b;");
}

TEST(ClassLabels, IgnoresEmptyRowsBetweenSynsets) {
  EXPECT_EQ(ResolveLabelFile("n09000000 a\n\n,\nn09000001 b", 2), "0=n09000000 a;1=n09000001 b;");
}

TEST(ClassLabels, ClassCountDecidesWhetherNumbersAreIndices) {
  EXPECT_EQ(ResolveLabelFile("1 a\n2 b", 3), "1=a;2=b;");
  EXPECT_EQ(ResolveLabelFile("1 star\n2 stars", 2), "0=1 star;1=2 stars;");
  EXPECT_EQ(ResolveLabelFile("0 km/h\n20 km/h", 2), "0=0 km/h;1=20 km/h;");
  EXPECT_EQ(ResolveLabelFile("20 km/h\nstop", 2), "0=20 km/h;1=stop;");
  EXPECT_EQ(ResolveLabelFile("background\n0\n1", 3), "0=background;1=0;2=1;");
  EXPECT_EQ(ResolveLabelFile("[PAD]\n[UNK]", 2), "0=[PAD];1=[UNK];");
  EXPECT_THAT(ResolveLabelFile("1 a\n2 b", 3, /*has_dataset=*/true), HasSubstr("include class 0"));
}

TEST(ClassLabels, ErrorsNameTheCause) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"a\n\nb", "line 2 of the labels is blank"},
           {"caf\xe9", "UTF-8"},
           {"```json\n{\"0\": \"a\"}\n```", "JSON starts on line 2"},
           {"title\na\nb\nc", R"(are "title" to "c")"},
           {" \n", "no labels"},
           {"{}", "no labels"},
           {"a\nb", "mine has 2 labels, but the model has 3 classes"},
           {"0 a\n1 b", "background class"},
           {"id,name\n0,a\n1,b", "background class"},
           {R"({"0": "a", "1": "b"})", "background class"},
           {"0 a\n3 b", "ends at class 3"},
           {"0 a\n1 b\n1 c", "line 3 of the labels repeats class index 1"},
           {"0 a\n2 b\ntotal", "line 3 of the labels is not a class index"},
           {R"({"0": "a", "0": "b"})", "repeat the JSON key \"0\""},
           {R"({"1": "a", "01": "b"})", "repeat class index 1"},
           {R"({"0": "a",)", "not valid JSON: parse error at line 1"},
           {R"({"n01": "a"})", "entry \"n01\""}}) {
    EXPECT_THAT(ResolveLabelFile(text, 3), HasSubstr(cause)) << text;
  }
}

}  // namespace
}  // namespace paddock
