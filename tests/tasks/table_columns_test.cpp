// Tables as people keep them: categories, dates, gaps, keys, and leaks. All data is synthetic.
#include <neuma/base/bytes.h>
#include <neuma/base/files.h>
#include <neuma/base/npy.h>
#include <neuma/base/random.h>
#include <neuma/nn/model_file.h>
#include <neuma/tasks/table/times.h>
#include <neuma/tests/support/command.h>

#include <algorithm>
#include <cmath>
#include <functional>

using namespace neuma;

namespace {

using Words = std::vector<std::string>;

std::string two_digits(std::size_t n) { return cat(n / 10, n % 10); }

struct Tables {
  test::TemporaryFolder folder;
  std::string model = folder / "m.safetensors";
  Random random{1};

  double noise() { return random.uniform(-1, 1); }

  std::string write(const char* name, std::string text, std::size_t rows,
                    const std::function<std::string(std::size_t)>& row) const {
    for (std::size_t i = 0; i < rows; ++i) text += '\n' + row(i);
    return folder.write(name, text + '\n');
  }
  test::CommandResult train(const std::string& path, const Words& more = {}) const {
    Words words = {"train", "table", path, "-o", model, "--json"};
    words.insert(words.end(), more.begin(), more.end());
    if (std::ranges::count(more, "--learner") == 0)
      words.insert(words.end(), {"--learner", "forest"});
    return test::run_command(words);
  }
  static double figure(const char* name, const test::CommandResult& result) {
    REQUIRE_MESSAGE(result.status == 0, result.err);
    return result.lines().back()[name].number();
  }
  test::CommandResult predict(const std::string& text) const {
    return test::run_command({"predict", model, folder.write("new.csv", text), "--json"});
  }
  Json info() const { return nn::ModelFile::load(model).info; }
};

}  // namespace

TEST_CASE("dates, times and durations are read in their usual forms") {
  using enum table::DayOrder;
  for (const char* text :
       {"2024-01-31", "2024/01/31", "31/01/2024", "31.1.24", "31 Jan 2024", "31-Jan-24",
        "January 31, 2024", "2024-01-31T00:00:00Z", "2024-01-31 01:00+01:00", "31 Oct 2024"}) {
    CAPTURE(text);
    CHECK(table::parse_date(text, day_first) == (text[3] == 'O' ? 20027 : 19753));
  }
  CHECK(table::parse_date("1/31/2024 6:00 PM", month_first) == 19753.75);
  for (const char* text : {"1/31/2024", "2023-02-29", "1.2.3", "120.125", "18-24", "Marching 2"})
    CHECK_MESSAGE(!table::parse_date(text, day_first), text);
  CHECK(table::parse_duration("3:45") == 225);
  CHECK(table::parse_duration("1:02:03.5") == 3723.5);
  CHECK(!table::parse_duration("16:9"));
  CHECK(table::parse_clock("12:30 am") == 1800);
}

TEST_CASE_FIXTURE(Tables, "every learner takes categories, dates, flags, durations and gaps") {
  const Words genres = {"rock", "jazz", "folk"}, gaps = {"", "NA", "?", "null", "#N/A", "-"};
  const std::string path =
      write("t.csv", "title,genre,released,live,length,tempo,label", 240, [&](std::size_t i) {
        const std::size_t genre = random.below(3);
        return cat("Song ", i, ',', genres[genre], ",2020-", two_digits(1 + random.below(12)), '-',
                   two_digits(1 + random.below(28)), random.below(2) == 0 ? ",yes," : ",No,",
                   2 + random.below(3), ':', two_digits(random.below(60)), ',',
                   i % 7 == 0 ? gaps[i % 6] : cat(120 + noise()), genre == 1 ? ",calm" : ",loud");
      });
  for (const std::string learner : {"svm", "sparse-svm", "lda", "forest", "boosting", "network"}) {
    CAPTURE(learner);
    CHECK(figure("accuracy", train(path, {"--learner", learner})) > 0.95);
    const std::vector<Json> rows =
        predict("tempo,length,live,released,genre\n,3:45,true,31 Jan 2020,Jazz\n120,,,,polka\n")
            .lines();
    CHECK(rows.at(0)["label"].string() == "calm");
    CHECK(!rows.at(0)["unfamiliar"].boolean());
    CHECK(rows.at(1)["unfamiliar"].boolean());
    const Json why =
        test::run_command({"explain", model, path, "--json", "--orders", "1"}).lines().back();
    CHECK(why["features"].strings() == Words{"genre", "released", "live", "length", "tempo"});
    CHECK(nn::argmax(why["permutation"].floats()) == 0);
  }
  CHECK(test::run_command({"inspect", model}).out.find("one-hot: ") != std::string::npos);
  const test::CommandResult exported =
      test::run_command({"export", model, "-o", folder / "m.onnx"});
  CHECK(exported.status == 0);
  CHECK(exported.says("inputs in order: genre = "));
  CHECK(test::run_command({"reproduce", model, path}).status == 0);
  CHECK(test::run_command({"map", path, "--method", "pca"}).status == 0);
}

TEST_CASE_FIXTURE(Tables, "a discriminant finds a category that decides the class") {
  const std::string path = write("t.csv", "mode,x,label", 60, [&](std::size_t i) {
    return cat(i % 2 == 0 ? "major," : "minor,", noise(), ',', i % 2);
  });
  CHECK(figure("accuracy", train(path, {"--learner", "lda"})) == 1);
}

TEST_CASE_FIXTURE(Tables, "the encoding is fitted on the training part alone") {
  const auto rows = [&](const char* kind, int value) {
    return [=](std::size_t i) {
      return cat(i % 2 == 0 ? "a" : kind, ',', i % 5 == 0 ? "" : cat(value), ',', i % 2);
    };
  };
  const std::string other = write("test.csv", "kind,x,label", 20, rows("c", 900));
  REQUIRE(train(write("t.csv", "kind,x,label", 40, rows("b", 4)), {"--test", other}).status == 0);
  CHECK(info()["encoded_inputs"].strings() == Words{"kind = a", "kind = b", "x", "x is missing"});
  CHECK(info()["encoding"]["fills"].floats().at(1) == 4);
}

TEST_CASE_FIXTURE(Tables, "a model names only the categories that have an input") {
  const std::string path = write("t.csv", "kind,label", 300, [&](std::size_t i) {
    return cat(i < 10 ? cat("secret ", i) : cat("kind ", i % 40), ',', i % 2);
  });
  for (const char* learner : {"network", "forest"}) {
    REQUIRE(train(path, {"--learner", learner}).status == 0);
    CHECK(read_file(model, 1 << 24).find("secret") == std::string::npos);
  }
  const std::vector<Json> rows = predict("kind\nkind 38\nkind 39\nsecret 1\n").lines();
  CHECK(rows.at(0)["label"].string() == "0");
  CHECK(rows.at(1)["label"].string() == "1");
  CHECK(test::run_command({"reproduce", model, path}).status == 0);
}

TEST_CASE_FIXTURE(Tables, "3:45 is the same after a spreadsheet has made it 03:45:00") {
  for (const char* seconds : {"", ":00"}) {
    REQUIRE(train(write("t.csv", "length,label", 60, [&](std::size_t i) {
              return cat(2 + i % 4, ':', two_digits(i), seconds, i % 4 < 2 ? ",short" : ",long");
            })).status == 0);
    const test::CommandResult typed = predict("length\n2:30\n5:30\n");
    CHECK(typed.lines().at(0)["label"].string() == "short");
    CHECK(typed.lines().at(1)["label"].string() == "long");
    CHECK(predict("length\n02:30:00\n05:30:00\n").out == typed.out);
  }
}

TEST_CASE_FIXTURE(Tables, "all that stops a table is said at once") {
  const test::CommandResult result =
      train(write("t.csv", "a,b,c,d,label", 40,
                  [&](std::size_t i) {
                    return cat(i == 7 ? "fast" : cat(noise()), ',', 100 + i, " bpm,0", 1 + i % 9,
                               "/02/2024,", i % 2 == 0 ? "987" : "2.566", ',', i % 2);
                  }),
            {"--ignore", "e"});
  CHECK(result.status == 1);
  for (const char* words :
       {"5 problems", "row 9, column 'a': expected a number, found 'fast'", "'100 bpm'",
        "the day or the month first", "thousands mark", "no column 'e'"})
    CHECK_MESSAGE(result.says(words), result.err);
}

TEST_CASE_FIXTURE(Tables, "new rows are read as the training table was written") {
  REQUIRE(train(write("t.csv", "day;x;label", 112, [&](std::size_t i) {
            return cat(1 + i * 5 % 28, '/', 1 + i % 4, "/2024;", i % 3, ",5;",
                       i % 4 < 2 ? "early" : "late");
          })).status == 0);
  CHECK(predict("day;x\n4/1/2024;1,234\n").lines().at(0)["label"].string() == "early");
  CHECK(predict("day;x\n2024-04-01;1.234\n").says("thousands mark"));
  CHECK(predict("day;x\n45383;1,5\n").out == predict("day;x\n1/4/2024;1,5\n").out);
  CHECK(predict("day;x\n12;1\n").says("expected a date"));
}

TEST_CASE_FIXTURE(Tables, "tables join on their key, which predictions keep") {
  const auto side = [](std::size_t i) { return i * 7 % 10 < 5 ? "low" : "high"; };
  const std::string x =
      write("x.csv", "code,x", 60, [&](std::size_t i) { return cat('T', i, ',', i * 7 % 10); });
  for (const char* header : {"code,label", "id,label"}) {
    const std::string y = write("y.csv", header, 58,
                                [&](std::size_t i) { return cat('T', 60 - i, ',', side(60 - i)); });
    const test::CommandResult result = train(x, {"--labels", y});
    CHECK(figure("accuracy", result) == 1);
    CHECK(result.says("left out 3 rows of the data that it lacks; the data lacks 1"));
  }
  const Json answer = predict("x,code\n9,007\n").lines().at(0);
  CHECK(answer["key"]["code"].string() == "007");
  CHECK(answer["label"].string() == "high");
  CHECK(train(x, {"--labels", folder.write("y.csv", "code,label\nT1,low\nT1,high\n")})
            .says("gives this code, T1, another value"));
  const std::string shuffled =
      write("y.csv", "id,label", 60, [&](std::size_t i) { return cat(900 - i, ',', side(i)); });
  CHECK(train(x, {"--labels", shuffled}).says("has no such key"));
}

TEST_CASE_FIXTURE(Tables, "labels keep their text, and rows without one are left out") {
  const Words labels = {"1.1", "1.10", "007", "NA", "1.1\u00A0", ""};
  const test::CommandResult result = train(write(
      "t.csv", "x,label", 60, [&](std::size_t i) { return cat(noise(), ',', labels[i % 6]); }));
  CHECK(result.says("left out 20 rows without a value for label"));
  CHECK(info()["labels"].strings() == Words{"1.1", "1.10", "007"});
}

TEST_CASE_FIXTURE(Tables, "a table may lack a header") {
  const std::string path = write("t.csv", "-1.5,0.25,down", 59, [&](std::size_t i) {
    return cat(noise() + (i % 2 == 0 ? 2 : -2), ',', noise(), i % 2 == 0 ? ",up" : ",down");
  });
  CHECK(train(path).says("the columns are 0 to 2"));
  CHECK(figure("tested", train(path, {"--target", "2", "--folds", "3"})) == 60);
  CHECK(predict("2.5,0.5\n").lines().at(0)["label"].string() == "up");
}

TEST_CASE_FIXTURE(Tables, "numbers may have any unit and any origin") {
  for (const auto& entry : {std::pair(1.7e9, 1.0), {0.0, 1e-12}, {0.0, 1e-60}, {0.0, 1e25}}) {
    const std::string path = write("t.csv", "x,y", 200, [&](std::size_t) {
      const double x = noise();
      return cat(entry.first + entry.second * x, ',', x);
    });
    for (const char* learner : {"forest", "svm"})
      CHECK(figure("r2", train(path, {"--target", "y", "--learner", learner})) > 0.98);
  }
  for (const auto& entry : {std::pair(1.7e9, 1.0), {0.0, 1e-9}}) {
    const std::string path = write("t.csv", "x,y", 100, [&](std::size_t) {
      const double x = noise();
      return cat(x, ',', entry.first + entry.second * x);
    });
    CHECK(figure("r2", train(path, {"--target", "y", "--learner", "network", "--half", "--epochs",
                                    "100"})) > 0.98);
    const double answer = predict("x\n0.5\n").lines().at(0)["scores"]["y"].number();
    CHECK(std::abs((answer - entry.first) / entry.second - 0.5) < 0.1);
  }
}

TEST_CASE_FIXTURE(Tables, "arrays take gaps, doubles, folds and test data") {
  constexpr std::size_t rows = 90;
  const auto save = [&](const char* name, const std::vector<double>& values) {
    const std::string header =
        cat("{'descr': '<f8', 'fortran_order': False, 'shape': (", rows, ",), }\n");
    return folder.write(name, cat("\x93NUMPY\1", '\0', static_cast<char>(header.size()), '\0',
                                  header, bytes_of(values)));
  };
  std::vector<double> x, y, folds;
  for (std::size_t i = 0; i < rows; ++i) {
    y.push_back(static_cast<double>(random.below(2)));
    x.push_back(i == 4 ? NAN : 1.7e9 + 3 * y.back() + noise());
    folds.push_back(static_cast<double>(i % 3));
  }
  const std::string inputs = save("x.npy", x), labels = save("y.npy", y), other = save("x2.npy", x);
  const test::CommandResult result =
      train(inputs, {"--labels", labels, "--folds", save("folds.npy", folds)});
  CHECK(figure("accuracy", result) > 0.95);
  CHECK(result.lines().back()["protocol"].string() == "3 folds");
  CHECK(train(inputs, {"--labels", labels, "--test", other}).says("--test-labels"));
  CHECK(figure("tested", train(inputs, {"--labels", labels, "--test", other, "--test-labels",
                                        labels})) == rows);
}

TEST_CASE_FIXTURE(Tables,
                  "a row counter is left out, and a true feature of a sorted table is not") {
  std::size_t sum = 0;
  const std::function<std::string(std::size_t)> counters[] = {
      [](std::size_t i) { return cat(5000 - i); },
      [](std::size_t i) { return cat(i == 20 ? 19 : i); },
      [&](std::size_t) { return cat(sum += 1 + random.below(40)); },
      [&](std::size_t) { return cat(sum += 1 + random.below(4 << random.below(12))); },
      [](std::size_t i) { return cat('S', 1000 + i); },
      [](std::size_t i) { return cat(i, ".wav"); },
      [&](std::size_t i) { return cat(1.7e9 + 60.0 * i + noise()); },
      [](std::size_t i) {
        return cat("2024-01-01 ", two_digits(i / 60), ':', two_digits(i % 60));
      }};
  for (const auto& counter : counters) {
    const std::string path = write("t.csv", "q,x,label", 300, [&](std::size_t i) {
      return cat(counter(i), ',', noise(), ',', i / 100);
    });
    const test::CommandResult result = train(path, {"--folds", "3"});
    CHECK(figure("accuracy", result) < 0.45);
    CHECK(result.says("not used as input: q"));
    CHECK(test::run_command({"map", path, "--method", "pca"}).says("not used as input: q"));
  }
  for (const double unit : {0.001, 1.0}) {
    std::vector<double> sorted(300);
    for (double& value : sorted) value = unit * std::round(500 + 400 * noise());
    std::ranges::sort(sorted);
    const test::CommandResult result = train(write("t.csv", "q,x,label", 300, [&](std::size_t i) {
      return cat(sorted[i], ',', noise(), ',', i / 100);
    }));
    CHECK(figure("accuracy", result) > 0.95);
    CHECK(!result.says("time order"));
  }
}

TEST_CASE_FIXTURE(Tables, "neighbours in time stay on one side of a split") {
  double a = 0, b = 0, c = 0, y = 0;
  const std::string path = write("t.csv", "a,b,c,y", 1000, [&](std::size_t) {
    for (double* walk : {&a, &b, &c, &y}) *walk += noise();
    return cat(a, ',', b, ',', c, ',', y);
  });
  const test::CommandResult result = train(path, {"--target", "y", "--folds", "5"});
  CHECK(result.says("time order"));
  CHECK(figure("r2", result) < 0.4);
  CHECK(figure("r2", train(path, {"--target", "y", "--split", "random"})) > 0.7);
}

TEST_CASE_FIXTURE(Tables, "time order is found among noise, across series and by a timestamp") {
  std::vector<double> walks(3 * 600);
  for (std::size_t i = 3; i < walks.size(); ++i) walks[i] = walks[i - 3] + noise();
  const auto at = [&](std::size_t i) {
    return cat(walks[3 * i], ',', walks[3 * i + 1], ',', walks[3 * i + 2]);
  };
  const auto is_found = [&](const std::string& header, const auto& row) {
    return train(write("t.csv", header, 600, row), {"--target", "y"}).says("time order");
  };
  std::string wide = "a,b,y";
  for (int c = 0; c < 30; ++c) wide += cat(",n", c);
  CHECK(is_found(wide, [&](std::size_t i) {
    std::string row = at(i);
    for (int c = 0; c < 30; ++c) row += cat(',', noise());
    return row;
  }));
  CHECK(is_found("a,b,y,station",
                 [&](std::size_t i) { return cat(at(i % 3 * 200 + i / 3), ",s", i % 3); }));
  CHECK(is_found("a,b,y,q", [&](std::size_t i) {
    return cat(at(i * 233 % 600), ',', 1700000000 + i * 233 % 600);
  }));
}

TEST_CASE_FIXTURE(Tables, "a sorted or computed table keeps its inputs and its random split") {
  const std::pair<const char*, std::function<std::string(std::size_t)>> tables[] = {
      {"q,x,y",  // Sorted by a measurement, which the others go with.
       [&](std::size_t i) {
         return cat(0.37 * i + 0.1 * noise(), ',', i + 20 * noise(), ',', i + 20 * noise());
       }},
      {"q,x,y", [&](std::size_t i) { return cat(i, ',', noise(), ',', std::sin(i / 30.0)); }},
      {"q,x,y", [&](std::size_t i) { return cat(i, ',', noise(), ',', i + 60 * noise()); }},
      {"a,b,y", [](std::size_t i) { return cat(i / 20, ',', i % 20, ',', i / 20 * (i % 20)); }},
      {"a,b,y",  // Two spirals.
       [&](std::size_t i) {
         const double angle = 1 + i % 150 / 20.0, radius = i < 150 ? angle : -angle;
         return cat(radius * std::cos(angle) + noise() / 5, ',',
                    radius * std::sin(angle) + noise() / 5, i < 150 ? ",one" : ",other");
       }},
      {"note,x,y", [&](std::size_t i) { return cat(i, ',', noise(), i < 90 ? ",low" : ",high"); }},
      {"instrument,x,y",
       [&](std::size_t i) { return cat('i', i / 25, ',', noise(), ",family ", i / 100); }},
      {"band,x,y", [&](std::size_t i) { return cat('b', i % 3, ',', noise(), ",c", i % 3); }}};
  for (const auto& [header, row] : tables) {
    const test::CommandResult result =
        train(write("t.csv", header, 300, row), {"--target", "y", "--folds", "5"});
    CAPTURE(result.err);
    CHECK(figure(info()["labels"].items().empty() ? "r2" : "accuracy", result) > 0.75);
    CHECK(!result.says("time order"));
    CHECK(!result.says("not used"));
  }
}

TEST_CASE_FIXTURE(Tables, "the rows of a song or a folder stay on one side of a split") {
  const std::vector<float> sound = test::random_floats(120, 3);
  for (const std::string name : {"song", "Artist ID", "whatever", "n", "file"}) {
    CAPTURE(name);
    const auto row = [&](std::size_t i) {
      const std::size_t song = i % 60;
      return cat(name == "Artist ID" || name == "n" ? cat(song)
                 : name == "file"                   ? cat("music/s", song, '/', i, ".wav")
                                                    : cat('s', song),
                 ',', sound[song] + noise() / 200, ',', sound[60 + song] + noise() / 200,
                 song % 2 == 0 ? ",a" : ",b");
    };
    const std::string path = write("t.csv", name + ",x,y,label", 360, row);
    CHECK(figure("accuracy", train(path, {"--folds", "5"})) < 0.7);
    if (name == "file") continue;
    CHECK(train(path, {"--test", write("test.csv", name + ",x,y,label", 7, row)})
              .says("shares 7 groups"));
  }
}
