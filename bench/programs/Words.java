import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.IntSummaryStatistics;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Summarises logs: collections, regular expressions, lambdas and streams. */
public class Words {
    static final Pattern LINE = Pattern.compile("(\\w+) /(\\w+)/\\d+ (\\d+) (\\d+) (.*)");

    static void summarise(Path path) throws IOException {
        Map<String, IntSummaryStatistics> users = new TreeMap<>();
        Map<String, Integer> words = new HashMap<>();
        try (var lines = Files.lines(path)) {
            lines.map(LINE::matcher).filter(Matcher::matches).forEach(match -> {
                users.computeIfAbsent(match.group(1), name -> new IntSummaryStatistics())
                        .accept(Integer.parseInt(match.group(4)));
                for (String word : match.group(5).split(" ")) {
                    words.merge(word, 1, Integer::sum);
                }
            });
        }
        System.out.println(users.size());
        words.entrySet().stream()
                .sorted(Map.Entry.<String, Integer>comparingByValue().reversed())
                .limit(100)
                .forEach(System.out::println);
    }

    public static void main(String[] paths) throws IOException {
        for (String path : paths) {
            summarise(Path.of(path));
        }
    }
}
