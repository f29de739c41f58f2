import com.sun.source.tree.CompilationUnitTree;
import com.sun.source.util.JavacTask;
import com.sun.source.util.Trees;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import javax.lang.model.element.ExecutableElement;
import javax.lang.model.element.Modifier;
import javax.lang.model.element.TypeElement;
import javax.lang.model.type.TypeKind;
import javax.lang.model.util.ElementFilter;
import javax.tools.Diagnostic;
import javax.tools.DiagnosticCollector;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.ToolProvider;

/**
 * Compiles a benchmark, and a harness in its package that calls its run() directly. This takes a JVM
 * of its own, so that the compiler's code leaves no trace in the one that is measured.
 *
 * <p>Its arguments are the folder, the file, and the arguments of that other JVM.
 */
final class WickBuilder {
    private static final JavaCompiler COMPILER = ToolProvider.getSystemJavaCompiler();
    private static final DiagnosticCollector<JavaFileObject> PROBLEMS = new DiagnosticCollector<>();
    private static Path folder;

    /** As for `java FILE`, the file's name need not be that of its public class. */
    private static final class Source extends SimpleJavaFileObject {
        private final String text;

        Source(Path path, String text) {
            super(path.toUri(), Kind.SOURCE);
            this.text = text;
        }

        @Override
        public CharSequence getCharContent(boolean ignoreEncodingErrors) {
            return text;
        }

        @Override
        public boolean isNameCompatible(String simpleName, Kind kind) {
            return !simpleName.endsWith("-info");
        }
    }

    private static void fail(String reason) throws IOException {
        Files.writeString(folder.resolve("reports"), "failed " + reason + "\n", StandardOpenOption.APPEND);
        System.exit(1);
    }

    private static void check(String reason) throws IOException {
        var errors = PROBLEMS.getDiagnostics().stream().filter(each -> each.getKind() == Diagnostic.Kind.ERROR).toList();
        errors.forEach(System.err::println);
        if (!errors.isEmpty()) fail(reason);
    }

    private static JavacTask task(Source source, List<String> options) {
        return (JavacTask) COMPILER.getTask(null, null, PROBLEMS, options, null, List.of(source));
    }

    private static String packageOf(Source source, List<String> options) throws IOException {
        CompilationUnitTree unit = task(source, options).parse().iterator().next();
        check("the file does not compile");
        return unit.getPackageName() == null ? "" : unit.getPackageName().toString();
    }

    /** The folder in which the file's package starts. */
    private static Path sourceRoot(Path file, String packageName) {
        Path root = file.getParent();
        if (packageName.isEmpty() || !root.endsWith(packageName.replace('.', '/'))) return root;
        for (int i = packageName.split("\\.").length; i > 0; i--) root = root.getParent();
        return root;
    }

    /** Returns the harness's text, made to call the run() of one of the file's classes. */
    private static String bind(JavacTask task, Path file, String harness) throws IOException {
        List<TypeElement> classes = new ArrayList<>();
        for (CompilationUnitTree unit : task.parse()) {
            task.analyze();
            check("the file does not compile");
            var trees = Trees.instance(task);
            for (var declaration : unit.getTypeDecls()) {
                if (trees.getElement(trees.getPath(unit, declaration)) instanceof TypeElement type) classes.add(type);
            }
        }
        String name = file.getFileName().toString();
        classes.sort(Comparator.comparing(type -> !name.equalsIgnoreCase(type.getSimpleName() + ".java")));
        for (TypeElement type : classes) {
            for (ExecutableElement method : ElementFilter.methodsIn(task.getElements().getAllMembers(type))) {
                boolean isRun = method.getSimpleName().contentEquals("run") && method.getParameters().isEmpty();
                if (isRun && !method.getModifiers().contains(Modifier.ABSTRACT)) return bind(type, method, harness);
            }
        }
        fail("the file defines no run(); add that method, without parameters, to a top-level class");
        return null;
    }

    private static String bind(TypeElement type, ExecutableElement run, String harness) throws IOException {
        if (run.getModifiers().contains(Modifier.PRIVATE)) fail("run cannot be called: it is private");
        String name = type.getSimpleName().toString();
        boolean isStatic = run.getModifiers().contains(Modifier.STATIC);
        String call = (isStatic ? name : "((" + name + ") instance)") + ".run()";
        String load = "initialise(" + name + ".class);" + (isStatic ? "" : "instance = new " + name + "();");
        return harness.replace("/* LOAD */", load)
                .replace("/* CALL */", (run.getReturnType().getKind() == TypeKind.VOID ? call : "consume(" + call + ")") + ";");
    }

    private static String quoted(String word) {
        return '"' + word.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n") + '"';
    }

    public static void main(String[] arguments) throws IOException {
        folder = Path.of(arguments[0]);
        Path file = Path.of(arguments[1]);
        String text = new String(Files.readAllBytes(file), StandardCharsets.UTF_8);
        Source source = new Source(file, text.replaceFirst("^\uFEFF", ""));
        Path classes = Files.createDirectory(folder.resolve("classes"));
        List<String> options = new ArrayList<>(List.of("-g", "-proc:none", "-encoding", "UTF-8", "-d", classes.toString()));
        for (int i = 2; i < arguments.length; i++) {
            if (arguments[i].equals("--enable-preview")) options.addAll(List.of(arguments[i], "-source", "" + Runtime.version().feature()));
            if (arguments[i].startsWith("--add-modules=")) options.add(arguments[i]);
            if (arguments[i].equals("--add-modules")) options.addAll(List.of(arguments[i], arguments[++i]));
        }
        String packageName = packageOf(source, options);
        // The sources are on the class path for the file's neighbours, and for a profile's frames.
        String given = System.getProperty("java.class.path", "");
        String classPath = classes + ":" + sourceRoot(file, packageName) + (given.isEmpty() ? "" : ":" + given);
        options.addAll(List.of("-cp", classPath));

        Path harnessFile = folder.resolve("WickHarness.java");
        JavacTask benchmark = task(source, options);
        String harness = bind(benchmark, file, Files.readString(harnessFile));
        benchmark.generate();
        check("the file does not compile");
        String header = packageName.isEmpty() ? "" : "package " + packageName + "; ";
        task(new Source(harnessFile, header + harness), options).call();
        check("run cannot be called; make it static, or give its class a constructor without parameters");
        String main = (packageName.isEmpty() ? "" : packageName + ".") + "WickHarness";
        Files.writeString(folder.resolve("launch"), "-cp " + quoted(classPath) + " " + main + "\n");
    }
}
