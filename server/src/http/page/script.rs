//! Joins the page's modules into one script. A browser takes longer to fetch fifty files than to show a screen.
//!
//! It knows only what the page uses: `import { names } from "./file.js";` with no cycles, and `export` before a declaration.

const FROM: &str = " from \"./";
const DECLARING_WORDS: [&str; 4] = ["async", "class", "const", "function"];

/// Leaves out indents, and the comments that have lines to themselves.
fn code_lines(source: &str) -> impl Iterator<Item = &str> {
    let mut is_in_block = false;
    source.lines().map(str::trim_start).filter_map(move |line| {
        let is_block = is_in_block || line.starts_with("/*");
        is_in_block = is_block && !line.contains("*/");
        let code = if is_block {
            line.split_once("*/")?.1
        } else {
            line
        };
        (!code.is_empty() && !code.starts_with("//")).then_some(code)
    })
}

fn declared_name(declaration: &str) -> Option<&str> {
    let mut words = declaration.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    words.find(|word| !word.is_empty() && !DECLARING_WORDS.contains(word))
}

struct Script<'a> {
    modules: &'a [(&'a str, &'a str)],
    begun: Vec<&'a str>,
    text: String,
}

impl<'a> Script<'a> {
    /// Appends a module after those that it imports, as a function that returns its exports.
    fn add(&mut self, name: &'a str) {
        if self.begun.contains(&name) {
            return;
        }
        self.begun.push(name);
        let Some(&(_, source)) = self.modules.iter().find(|(other, _)| *other == name) else {
            self.text += &format!("throw new Error(\"{name} is not in the list of modules\");\n");
            return;
        };
        let (mut body, mut exports) = (String::new(), Vec::new());
        for line in code_lines(source) {
            let mut line = line;
            if let Some(names) = line.strip_prefix("import ") {
                body += "const ";
                line = names;
            } else if let Some(declaration) = line.strip_prefix("export ") {
                exports.extend(declared_name(declaration));
                line = declaration;
            }
            match line
                .strip_suffix("\";")
                .and_then(|start| start.split_once(FROM))
            {
                Some((names, imported)) => {
                    self.add(imported);
                    body += &format!("{names} = modules[\"{imported}\"];\n");
                }
                None => body += &format!("{line}\n"),
            }
        }
        self.text += &format!(
            "modules[\"{name}\"] = (() => {{\n{body}return {{ {} }};\n}})();\n",
            exports.join(", ")
        );
    }
}

/// The module `entry` with all that it imports. Each of `modules` is a name and a source.
pub fn joined(modules: &[(&str, &str)], entry: &str) -> String {
    let mut script = Script {
        modules,
        begun: Vec::new(),
        text: "const modules = {};\n".into(),
    };
    script.add(entry);
    script.text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_go_and_code_stays() {
        let source =
            "// Why.\n/**\n * What.\n */\n  f(\"//\", /** A */ a);\n  /** B */ (b).c();\n*g() {}\n";
        assert_eq!(
            code_lines(source).collect::<Vec<_>>(),
            ["f(\"//\", /** A */ a);", " (b).c();", "*g() {}"]
        );
    }

    #[test]
    fn a_module_comes_once_and_before_those_that_import_it() {
        let modules = [
            (
                "main.js",
                "import { a } from \"./a.js\";\nimport {\n  B_2,\n} from \"./b.js\";\na(B_2);",
            ),
            (
                "a.js",
                "import { B_2 } from \"./b.js\";\nexport async function* a() {}",
            ),
            ("b.js", "export const B_2 = 2;"),
        ];
        let expected = [
            "const modules = {};",
            "modules[\"b.js\"] = (() => { const B_2 = 2; return { B_2 }; })();",
            "modules[\"a.js\"] = (() => { const { B_2 } = modules[\"b.js\"]; async function* a() {} return { a }; })();",
            "modules[\"main.js\"] = (() => { const { a } = modules[\"a.js\"]; const { B_2, } = modules[\"b.js\"];",
            "a(B_2); return {  }; })(); ",
        ];
        assert_eq!(
            joined(&modules, "main.js").replace('\n', " "),
            expected.join(" ")
        );
    }
}
