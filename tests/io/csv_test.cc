#include <zlib.h>

#include <random>

#include "io/byte_source.h"
#include "io/folder.h"
#include "tensor/memory.h"

namespace ebb::test {
namespace {

struct CsvFile : InFolder {
  // "name=cell|cell name=cell|cell", with text between quotes.
  std::string read(const std::string& bytes, const CsvOptions& options = {}) const try {
    const Table table = read_csv(file_of(bytes), options);
    std::string shown;
    for (size_t j = 0; j < table.names.size(); ++j) {
      const Tensor& column = table.columns[j];
      shown += (j == 0 ? "" : " ") + table.names[j] + '=';
      for (int64_t i = 0; i < table.rows(); ++i) {
        shown += i == 0 ? "" : "|";
        shown += column.dtype() == DType::kString ? '\'' + column.values<std::string>()[i] + '\''
                                                  : fmt::format("{}", column.values<double>()[i]);
      }
    }
    return shown;
  } catch (const Error& error) {
    return error.what();
  }

  testing::AssertionResult refused(const std::string& bytes,
                                   std::initializer_list<std::string_view> phrases,
                                   const CsvOptions& options = {}) const {
    return refuses([&] { read_csv(file_of(bytes), options); }, phrases)
           << " (" << read(bytes, options) << ')';
  }

  static std::string utf16(std::u16string_view text, bool big_endian) {
    std::string bytes;
    for (const char16_t c : text) {
      bytes +=
          {static_cast<char>(big_endian ? c >> 8 : c), static_cast<char>(big_endian ? c : c >> 8)};
    }
    return bytes;
  }
};

TEST_F(CsvFile, OrdinaryFormsGiveTheCleanTable) {
  const std::pair<const char*, std::string> forms[] = {
      {"clean", "site,depth,n\nSüd,1.5,1200\nOst,-2,\n"},
      {"mark, CRLF, no last break", "\xEF\xBB\xBFsite,depth,n\r\nSüd,1.5,1200\r\nOst,-2,"},
      {"old Mac", "site,depth,n\rSüd,1.5,1200\rOst,-2,\r"},
      {"doubled CR", "site,depth,n\r\r\nSüd,1.5,1200\r\r\nOst,-2,\r\r\n"},
      {"semicolons", "site;depth;n\nSüd;1,5;1.200\nOst;-2;\n"},
      {"tabs", "site\tdepth\tn\nSüd\t1,5\t1 200\nOst\t-2\t\n"},
      {"bars", "site|depth|n\nSüd|1.5|1'200\nOst|−2|NA\n"},
      {"quotes", R"("site","depth","n")"
                 "\n"
                 R"("Süd","1.5","1,200")"
                 "\n"
                 R"("Ost","-2","")"},
      {"quoted decimal commas", "site,depth,n\nSüd,\"1,5\",1200\nOst,-2,\n"},
      {"padding", " site , depth,\tn\n \"Süd\" , +1.5 , 1.2E3\nOst ,  -2. , #N/A\n"},
      {"empty rows", "\n\nsite,depth,n\n\nSüd,1.5,1200\n,,\n  \nOst,-2,\n\n\n"},
      {"Windows-1252",
       "site;depth;n\nS\xFC"
       "d;1,5;1200\nOst;-2;\n"},
      {"UTF-16", utf16(u"\uFEFFsite\tdepth\tn\r\nSüd\t1.5\t1200\r\nOst\t-2\t\r\n", false)},
      {"UTF-16BE, no mark", utf16(u"site,depth,n\nSüd,1.5,1200\nOst,-2,\n", true)},
      {"title", "Survey\nsite,depth,n\nSüd,1.5,1200\nOst,-2,\n"},
      {"title with a comma", "Survey, 2024\nsite;depth;n\nSüd;1,5;1200\nOst;-2;\n"},
      {"long title", "\"A\" survey\nby us\nin\n2024\n\nsite,depth,n\nSüd,1.5,1200\nOst,-2,\n"},
      {"padded title", "Survey;;\nYear;2024;\nsite;depth;n\nSüd;1,5;1200\nOst;-2;\n"},
      {"title as wide", "Survey, May, 2024\n\nsite,depth,n\nSüd,1.5,1200\nOst,-2,\n"},
      {"comments", "# a, b, c\n#\nsite,depth,n\nSüd,1.5,1200\n# later\nOst,-2,\n"},
      {"Excel's hint", "sep=;\nsite;depth;n\nSüd;1,5;1200\nOst;-2;\n"},
      {"empty columns", ",site,depth,n,,\n,Süd,1.5,1200,,\n,Ost,-2,,,\n"},
      {"separators at the end", "site,depth,n\nSüd,1.5,1200,\nOst,-2,,\n"},
      {"currency", "site,depth,n\nSüd,$1.50,\"$1,200\"\nOst,($2.00),\n"},
      {"currency after", "site;depth;n\nSüd;1,50 €;1.200 €\nOst;-2,00 €;\n"},
      {"percentages", "site,depth,n\nSüd,150%,1200\nOst,-200%,\n"},
      {"minus last", "site;depth;n\nSüd;1,50;1200\nOst;2,00-;\n"},
      {"joined files with marks",
       "\uFEFFsite,depth,n\nSüd,1.5,1200\n\uFEFFsite,depth,n\nOst,-2,\n"},
      {"joined files", "site,depth,n\nSüd,1.5,1200\nsite,depth,n\nOst,-2,\n"},
  };
  for (const auto& [why, bytes] : forms) {
    EXPECT_EQ(read(bytes), "site='Süd'|'Ost' depth=1.5|-2 n=1200|nan") << why;
  }
}

TEST_F(CsvFile, ReadsOtherShapesOfTable) {
  const std::pair<const char*, const char*> cases[] = {
      {"1,2\n3,4\n", "column1=1|3 column2=2|4"},
      {"0,1,2\n3,4,5\n", "column1=0|3 column2=1|4 column3=2|5"},
      {"0,0\n0.5,1.5\n", "column1=0|0.5 column2=0|1.5"},
      {"a,1990\nb,1985\n", "column1='a'|'b' column2=1990|1985"},
      {"n,v\n\na,?\nb,1\nc,2\n", "n='a'|'b'|'c' v='?'|'1'|'2'"},
      {"n,v\n\na,-\n\nb,1\n\nc,2\n", "n='a'|'b'|'c' v='-'|'1'|'2'"},
      {"Sales,,\nn,2024,2023\na,1,2\nb,3,4\n", "n='a'|'b' 2024=1|3 2023=2|4"},
      {",0\n0,1.5\n1,2.5\n", "column1=0|1 0=1.5|2.5"},
      {",0,1\n0,5,6\n1,8,3\n", "column1=0|1 0=5|8 1=6|3"},
      {"Staff,\n\nn,town\nAnn,Oslo\n", "n='Ann' town='Oslo'"},
      {"# of rooms,y\n1,2\n", "# of rooms=1 y=2"},
      {"x,y\n1,2\n# 3,4\n5,6\n", "x=1|5 y=2|6"},
      {"n,y\na,2\n# see, below\n# 1 seller,6\nc,7\n", "n='a'|'# 1 seller'|'c' y=2|6|7"},
      {"a\tb\n0.125\t1.234\n", "a=0.125 b=1.234"},
      {"n,v\na,\" $1,234.50 \"\nb, $-  \nc, $(12.00)\n", "n='a'|'b'|'c' v=1234.5|0|-12"},
      {"n;v\na;1,50 €\nb; -   € \n", "n='a'|'b' v=1.5|0"},
      {"n,v\na,1\nb,2\nc,3\n", "n='a'|'b'|'c' v=1|2|3"},
      {"0,1,1\n1,0,1\n", "column1=0|1 column2=1|0 column3=1|1"},
      {"1,5;2,5\n3,5;4,5\n", "column1=1.5|3.5 column2=2.5|4.5"},
      {"Survey\n1;2\n3;4\n", "column1=1|3 column2=2|4"},
      {"x,y\na,\nb,2\n", "x='a'|'b' y=nan|2"},
      {"# x y\n1.0e+00  2\n 3 4 \n", "x=1|3 y=2|4"},
      {"# x,y\n1,2\n3,4\n", "x=1|3 y=2|4"},
      {",x\n0,5\n1,6\n", "column1=0|1 x=5|6"},
      {"land,2019,2020\na,1,2\nb,3,4\n", "land='a'|'b' 2019=1|3 2020=2|4"},
      {"x\n1.25\n\"\"\n2\n", "x=1.25|nan|2"},
      {"name\nAnn Lee\nBo Li\n", "name='Ann Lee'|'Bo Li'"},
      {"x\n1 200\n3 400\n", "x=1200|3400"},
      {"x,y\n", "x= y="},
      {"name,town\nAnn,Oslo\n", "name='Ann' town='Oslo'"},
      {"a,yes\nb,yes\n", "column1='a'|'b' column2='yes'|'yes'"},
      {"id,tags\n1,a;b\n2,c;d\n", "id=1|2 tags='a;b'|'c;d'"},
      {"name;age\nLee, Ann;3\nLi, Bo;4\n", "name='Lee, Ann'|'Li, Bo' age=3|4"},
      {"a,b\n\"x, \"\"y\"\"\r\nz\",1\n5\" disk,2\n", "a='x, \"y\"\nz'|'5\" disk' b=1|2"},
      {"a,b\n1,1\n2,2\n3,4x\n", "a=1|2|3 b='1'|'2'|'4x'"},
      {"n,a,b\n1,$1,(1)\n2,£2,18-\n", "n=1|2 a='$1'|'£2' b='(1)'|'18-'"},
      {"a;b\n01.02.2024;-inf\n0x10;1e-999\n", "a='01.02.2024'|'0x10' b=-inf|0"},
  };
  for (const auto& [bytes, table] : cases) EXPECT_EQ(read(bytes), table) << bytes;
}

TEST_F(CsvFile, AnAmbiguousFileNamesTheLineAndTheOptionThatSettlesIt) {
  const struct {
    const char *bytes, *line, *option;
    CsvOptions settled;
    const char* table;
  } cases[] = {
      {"a;b\nx;2\ny;1.234\n", "line 3", "decimal", {.decimal = ','}, "a='x'|'y' b=2|1234"},
      {"a,b\nx,\"1,234\"\n", "line 2", "decimal", {.decimal = '.'}, "a='x' b=1234"},
      {"a;b\nx;1.5\ny;2,5\n",
       "line 3",
       "text_columns",
       {.text_columns = {"b"}},
       "a='x'|'y' b='1.5'|'2,5'"},
      {"x\n1,5\n2,5\n", "line 2", "decimal", {.decimal = ','}, "x=1.5|2.5"},
      {"a,b;c\nd,e;f\n", "line 1", "separator", {.separator = ';'}, "a,b='d,e' c='f'"},
      {"0,1\n0.5,0.25\n", "line 1", "header_rows", {.header_rows = 1}, "0=0.5 1=0.25"},
      {"7,4x\n8,5\n", "line 1", "header_rows", {.header_rows = 0}, "column1=7|8 column2='4x'|'5'"},
      {"t,v\ns,m\n1,2\n3,4\n", "lines 1 and 2", "header_rows", {.header_rows = 2}, "t=1|3 v=2|4"},
      {"a,b\nt,v\n1,2\n3,4\n", "lines 1 and 2", "title_lines", {.title_lines = 1}, "t=1|3 v=2|4"},
      {"a,b\nx,1\ny,2\nTotal,3\n", "line 4", "footer_rows", {.footer_rows = 1}, "a='x'|'y' b=1|2"},
      {"a,b\n1,2\n3,4\n\nFrom us,\n", "line 5", "footer_rows", {.footer_rows = 1}, "a=1|3 b=2|4"},
      {"a,b\n1,2\n3,4\nFrom us\n", "line 4", "footer_rows", {.footer_rows = 1}, "a=1|3 b=2|4"},
      {"by,us\nn,3\n\nt,v\n1,2\n3,4\n5,6\n",
       "line 4",
       "title_lines",
       {.title_lines = 3},
       "t=1|3|5 v=2|4|6"},
      {"n,v\n\na,none\nb,1\nc,2\n",
       "lines 1 and 3",
       "header_rows",
       {.header_rows = 1},
       "n='a'|'b'|'c' v='none'|'1'|'2'"},
      {"a\t\nb\tcat\nc\tdog\n",
       "line 1",
       "title_lines",
       {.header_rows = 0},
       "column1='a'|'b'|'c' column2=''|'cat'|'dog'"},
      {"# 1,5\nb,6\nc,7\n",
       "line 1",
       "title_lines",
       {.header_rows = 0},
       "column1='# 1'|'b'|'c' column2=5|6|7"},
      {"# 1,5\nb,6\nc,7\n",
       "line 1",
       "title_lines",
       {.title_lines = 0},
       "column1='# 1'|'b'|'c' column2=5|6|7"},
      {"Data,\na,2\nb,5\n",
       "line 2",
       "title_lines",
       {.title_lines = 1},
       "column1='a'|'b' column2=2|5"},
      {"a,-\nb,3\n",
       "line 1",
       "header_rows",
       {.header_rows = 0},
       "column1='a'|'b' column2='-'|'3'"},
      {"n,t\na,b\nn,t\nc,d\n", "line 1", "header_rows", {.header_rows = 1}, "n='a'|'c' t='b'|'d'"},
      {"n,2023\na,5000\nb,7\n",
       "line 1",
       "header_rows",
       {.header_rows = 1},
       "n='a'|'b' 2023=5000|7"},
      {"n,1,2\na,0.1,0.2\n", "line 1", "header_rows", {.header_rows = 1}, "n='a' 1=0.1 2=0.2"},
      {"n,400.5\na,0.1\n", "line 1", "header_rows", {.header_rows = 1}, "n='a' 400.5=0.1"},
      {"n,40,45,50\na,70,9,8\n",
       "line 1",
       "header_rows",
       {.header_rows = 1},
       "n='a' 40=70 45=9 50=8"},
      {"m;v\n01.2024;1.234\n", "line 2", "decimal", {.decimal = ','}, "m='01.2024' v=1234"},
      {"t\tv\n9.30\t1.234\n", "line 2", "decimal", {.decimal = ','}, "t='9.30' v=1234"},
      {"l,v\n\"1,2\",1.234\n", "line 2", "decimal", {.decimal = '.'}, "l='1,2' v=1.234"},
      {"v\n1.234\n12.500\n", "line 2", "decimal", {.decimal = ','}, "v=1234|12500"},
      {"1,5\n2,05\n", "line 1", "decimal", {.decimal = ','}, "column1=1.5|2.05"},
      {"Mass, kg\n1,5\n2,25\n", "line 2", "decimal", {.decimal = ','}, "Mass, kg=1.5|2.25"},
      {"1 200\n3 400\n", "line 1", "separator", {.separator = ';'}, "column1=1200|3400"},
      {"n\nLee, Ann\nLi, Bo\n", "line 1", "separator", {.separator = ';'}, "n='Lee, Ann'|'Li, Bo'"},
      {"a;b\nx;1\nGesamtergebnis;1\n", "line 3", "footer_rows", {.footer_rows = 1}, "a='x' b=1"},
      {"a;b\nx;1\nTotal général;1\n", "line 3", "footer_rows", {.footer_rows = 1}, "a='x' b=1"},
      {"a;b\nx;1,5\ny;2\nz;4\nYhteensä;7,5\n",
       "line 5",
       "footer_rows",
       {.footer_rows = 1},
       "a='x'|'y'|'z' b=1.5|2|4"},
      {"a\tb\n\"x\t1\ny\"\t2\n", "line 2", "quotes", {.quotes = false}, R"(a='"x'|'y"' b=1|2)"},
      {"a\tb\n\"x\t1\ny\"\t2\n", "line 2", "quotes", {.quotes = true}, "a='x\t1\ny' b=2"},
      {"a\tb\n1\t\"\n2\t\"\n", "line 2", "quotes", {.quotes = false}, R"(a=1|2 b='"'|'"')"},
      {"a\tb\n\"x\t1\n", "line 2", "quotes", {.quotes = false}, R"(a='"x' b=1)"},
      {"v\n1\n\n\n2\n\n", "line 3", "keep_empty_rows", {.keep_empty_rows = true}, "v=1|nan|nan|2"},
      {"v\n1\n\n2\n", "line 3", "keep_empty_rows", {.keep_empty_rows = false}, "v=1|2"},
      {"a,\nb,2\n", "line 1", "title_lines", {.title_lines = 0}, "column1='a'|'b' column2=nan|2"},
      {"a\nb\nc\nd, e\n", "line", "separator", {.separator = ';'}, "a='b'|'c'|'d, e'"},
  };
  for (const auto& one : cases) {
    EXPECT_TRUE(refused(one.bytes, {one.line, one.option})) << one.bytes;
    EXPECT_EQ(read(one.bytes, one.settled), one.table);
  }
}

TEST_F(CsvFile, NamesTheLineOfAMistake) {
  EXPECT_TRUE(refused("a,b\n\"x\ny\",1\nz\nw,2\n", {"line 4 has 1 cell, but line 1 has 2"}));
  EXPECT_TRUE(refused("a,b,c\n1,2\n3,4,5\n", {"line 2 has 2 cells"}));
  EXPECT_TRUE(refused("a,b\n1,2\n3,4,5\n6,7\n", {"line 3 has 3 cells"}));
  EXPECT_TRUE(refused("a,b\n1,2,3\n", {"line 1", "line 2"}));
  EXPECT_TRUE(refused("1,2\n3,4,5\n6,7,8\n", {"line 1 has 2 cells"}));
  EXPECT_TRUE(refused("a,b\n1,\"x\n2,y\n", {"quote in line 2"}));
  EXPECT_TRUE(refused("\n\n", {"no rows"}));
  EXPECT_TRUE(refused("a,b\n1,\0\n"s, {"line 2 has a zero byte"}));
  EXPECT_TRUE(refused("PK\3\4", {"Save the sheet as CSV"}));
  EXPECT_TRUE(refused("\x93NUMPY\1\0v\0\0\0\0\0"s, {"not text"}));
  EXPECT_TRUE(refuses([&] { read_csv(folder / "none"); }, {"none"}, Code::kNotFound));
}

TEST_F(CsvFile, TakesItsOtherOptions) {
  EXPECT_EQ(read("\xE4\xE0\n1\n", {.encoding = "CP1251"}), "да=1");
  EXPECT_EQ(read("zip,x\n00501,?\n7,2\n", {.text_columns = {"zip"}, .missing = {"?"}}),
            "zip='00501'|'7' x=nan|2");
  EXPECT_EQ(read("a  b\nx \"y z\"\n", {.separator = ' '}), "a='x' b='y z'");
  EXPECT_TRUE(refused("a\n", {"iconv"}, {.encoding = "no such"}));
  EXPECT_TRUE(refused("a\n", {"separator"}, {.separator = '"'}));
  EXPECT_TRUE(refused("a\n", {"decimal"}, {.decimal = ';'}));
  EXPECT_TRUE(refused("a\n", {"header_rows is -1"}, {.header_rows = -1}));
}

TEST_F(CsvFile, IsRefusedIfItWouldFillTheMemory) {
  const fs::path sparse = file_of("1,2\n");
  fs::resize_file(sparse, machine_memory() / 2);
  EXPECT_TRUE(refuses([&] { read_csv(sparse); }, {sparse.string(), "there is memory to read"},
                      Code::kResourceExhausted));

  // Only reading tells how large a gzipped one is.
  gzFile file = gzopen((folder / "a.gz").c_str(), "wb");
  for (int i = 0; i < 1 << 16; ++i) gzputs(file, "1,2\n");
  gzclose(file);
  EXPECT_EQ(io::ByteSource(folder / "a.gz").read_rest(1 << 18).size(), 1U << 18);
  EXPECT_TRUE(refuses([&] { io::ByteSource(folder / "a.gz").read_rest(1 << 17); },
                      {"over 128.0 KiB"}, Code::kResourceExhausted));
}

TEST_F(CsvFile, ReadsAGzippedOne) {
  gzFile file = gzopen((folder / "a.csv.gz").c_str(), "wb");
  for (int i = 0; i < 30'000; ++i) gzprintf(file, "%d,0.5\n", i);
  gzclose(file);
  EXPECT_TRUE(same(read_csv(folder / "a.csv.gz").columns[0], counting(DType::kFloat64, {30'000})));
}

TEST_F(CsvFile, GivesColumnsAndMatrices) {
  const Table table = read_csv(file_of("a,b,c,d,d\n1,2.5,3,0,0\n4,5,6x,0,0\n"));
  EXPECT_TRUE(same(table.column("a"), Tensor({2}, {1.0, 4.0})));
  EXPECT_TRUE(same(table.matrix({"b", "a"}), Tensor({2, 2}, {2.5F, 1.0F, 5.0F, 4.0F})));
  EXPECT_TRUE(same(table.matrix({"a"}, DType::kInt32), Tensor({2, 1}, {1, 4})));
  EXPECT_TRUE(refuses([&] { table.matrix({"b"}, DType::kInt32); }, {"2.5 in row 1"}));
  EXPECT_TRUE(refuses([&] { table.matrix({"c"}); }, {R"("6x" in row 2)"}));
  EXPECT_TRUE(refuses([&] { table.column("d"); }, {"2 columns"}));
  EXPECT_TRUE(refuses([&] { table.column("e"); }, {R"("a", "b")"}, Code::kNotFound));
}

TEST_F(CsvFile, AnyTextGivesATableOrAnError) {
  const std::string pieces[] = {",",  ",",  ";", "\t", "\n",   "\n",   "\n",
                                "\r", "\"", " ", "# ", "0",    "1",    "234",
                                ".",  "-",  "a", "NA", "2020", "\xE4", "Total"};
  std::mt19937 random(1);
  int tables = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    std::string text;
    for (auto count = random() % 30; count > 0; --count)
      text += pieces[random() % std::size(pieces)];
    try {
      const Table table = read_csv(file_of(text));
      ASSERT_EQ(table.names.size(), table.columns.size()) << text;
      for (const Tensor& column : table.columns) ASSERT_EQ(column.size(), table.rows()) << text;
      ++tables;
    } catch (const Error& error) {
      ASSERT_EQ(error.code(), Code::kInvalidArgument) << text;
    }
  }
  EXPECT_GT(tables, 300);
}

}  // namespace
}  // namespace ebb::test
