//! Finds the script that a job's command line runs.
//!
//! A line that only hands one of the project's scripts to its program becomes that script's task, with the program's
//! options. Any other line is kept as it is, and is read as a shell script.

use std::collections::BTreeMap;

use super::placeholder::{self, shell_line};
use super::{Action, Work};
use crate::model::{Client, join};
use crate::script::{Form, find_file, folder_of, resolved};
use crate::secret::masked_words;
use crate::settings::Project;

/// The shell interpreter knows what these programs do with a script that they are given.
const FOLLOWED: &str = "beeline cat cp docker echo env exec hadoop hdfs hive impala-shell kubectl mv mysql nice nohup psql \
    rm spark-sql sqoop ssh su sudo time timeout";
/// The options of `spark-submit` that take no value.
const SWITCHES: [&str; 3] = ["-v", "--verbose", "--supervise"];

/// Where a command runs.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub project: &'a Project,
    /// Where a relative path starts.
    pub folder: &'a str,
}

fn base_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

impl Site<'_> {
    /// Finds the project's file that a path names. The error is a whole sentence about why there is none.
    pub fn find(self, raw: &str) -> Result<String, String> {
        let raw = placeholder::shown(raw);
        find_file(self.project, &raw, self.folder).map_err(|why| format!("the script {raw} {why}"))
    }

    /// Returns the action for a text that a shell gets.
    pub fn shell(self, text: &str) -> Action {
        let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        let only =
            lines.next().filter(|line| lines.next().is_none() && !line.contains(|it| ";|&`$<>*?(~#".contains(it)));
        let words = only.and_then(shlex::split).filter(|words| words.first().is_some_and(|first| !first.contains('=')));
        words.and_then(|words| self.of_script(&words)).unwrap_or(Work::Embedded(Form::Shell, text.trim().into()).into())
    }

    /// Returns the action for a program that is started without a shell.
    pub fn program(self, words: &[String]) -> Action {
        self.of_script(words).unwrap_or(Work::Embedded(Form::Shell, shell_line(words)).into())
    }

    fn of_script(self, words: &[String]) -> Option<Action> {
        let name = base_name(words.first()?);
        if let Some(client) = Client::ALL.into_iter().find(|client| client.as_str() == name) {
            return self.of_client(client, words);
        }
        if FOLLOWED.split_whitespace().any(|known| known == name) || words.iter().any(|word| word.ends_with("datax.py"))
        {
            return None;
        }
        // If a team's runner takes its SQL as `key=path`, that word says more about the job than the runner's own code
        // does.
        let gives_sql = |word: &String| word.contains('=') && Form::of(word) == Some(Form::Sql);
        let started = self.of_program(words).filter(|_| !words.iter().any(gives_sql));
        started.or_else(|| self.of_launcher(words))
    }

    fn of_client(self, client: Client, words: &[String]) -> Option<Action> {
        let at = words.iter().position(|word| word == "-f")?;
        let others = [&words[..at], words.get(at + 2..)?].concat();
        let action = with_client(client, &others, Work::Script(self.find(&words[at + 1]).ok()?, Vec::new()))?;
        Some(action).filter(|_| Form::of(&words[at + 1]).is_none_or(|form| form == Form::Sql))
    }

    /// Reads a line such as `python3 -u load.py 2026-03-01`, or one that starts a script directly.
    fn of_program(self, words: &[String]) -> Option<Action> {
        let name = base_name(&words[0]);
        let (form, at) = match name {
            "sh" | "bash" => (Form::Shell, 1 + words[1..].iter().position(|word| !word.starts_with('-'))?),
            _ if let Some(form) = Form::of(name) => (form, 0),
            _ if name.starts_with("python") => {
                (Form::Python, 1 + words[1..].iter().position(|word| !word.starts_with('-'))?)
            }
            _ if name.starts_with("spark") && name.ends_with("-submit") => (Form::Python, application_among(words)?),
            _ => return None,
        };
        let path = self.find(&words[at]).ok().filter(|path| Form::of(path) == Some(form) && form.is_program())?;
        let options = words[..at].get(1..).unwrap_or_default();
        if !are_plain(&words[..at]) || options.iter().any(|option| option == "-c" || option == "-m") {
            return None;
        }
        let first_line = || {
            let file = super::properties::file(self.project, &path).ok()?;
            Some(file.text.lines().next()?.strip_prefix("#!")?.split_whitespace().last()?.to_owned())
        };
        // Shell scripts are read as bash reads them, so bash runs them.
        let program = if at == 0 { first_line() } else { Some(words[0].clone()) }.filter(|_| form == Form::Python);
        let starts_beside_it = !words[at].starts_with('/') && resolved(self.folder, &words[at]) == path;
        Some(Action {
            program,
            options: options.to_vec(),
            folder: (starts_beside_it && folder_of(&path) != self.folder).then(|| self.folder.to_owned()),
            ..Work::Script(path, words[at + 1..].to_vec()).into()
        })
    }

    /// Reads the line of a launcher, which may take a script as `key=path`, or its folder as a word of its own. Each
    /// such script is taken to run.
    fn of_launcher(self, words: &[String]) -> Option<Action> {
        let mut scripts = Vec::new();
        let mut missing = None;
        for (at, word) in words.iter().enumerate().skip(1) {
            let is_library = matches!(words[at - 1].as_str(), "-i" | "--py-files" | "--files");
            for raw in word.rsplit('=').next()?.split(',').filter(|_| !is_library && !word.contains(' ')) {
                let Some(form) = Form::of(raw).filter(|form| *form != Form::DataX) else { continue };
                let mut in_folders = words[..at].iter().rev().filter(|_| !raw.contains('/'));
                match in_folders
                    .find_map(|before| self.find(&format!("{before}/{raw}")).ok())
                    .map_or_else(|| self.find(raw), Ok)
                {
                    Ok(path) => scripts.push((at, form, path)),
                    Err(why) => missing = Some((at, why)),
                }
            }
        }
        // The first program among them is the launcher itself, if it is given SQL.
        if scripts.len() > 1 && scripts[0].1.is_program() && scripts[1..].iter().all(|(_, form, _)| !form.is_program())
        {
            scripts.remove(0);
        }
        let pairs = words.iter().filter_map(|word| word.trim_start_matches('-').split_once('='));
        let variables: BTreeMap<String, String> = pairs
            .filter(|(name, value)| !name.contains(['.', ' ']) && Form::of(value).is_none())
            .map(|(name, value)| (name.into(), value.into()))
            .collect();
        let action = match (&scripts[..], missing) {
            ([], None) => return None,
            // What comes before the first script that we have is the launcher's own.
            (_, Some((at, why))) if scripts.first().is_none_or(|first| first.0 < at) => Work::Unknown(why).into(),
            ([(at, form, path)], _) if form.is_program() => Work::Script(path.clone(), words[at + 1..].to_vec()).into(),
            ([(.., path)], _) => Action { variables, ..Work::Script(path.clone(), Vec::new()).into() },
            _ => Work::Sketch(Form::Shell, one_after_the_other(&scripts, words, &variables)).into(),
        };
        Some(Action { launcher: Some(shell_line(words)), ..action })
    }
}

/// Returns a shell script that runs these scripts in turn. Each comes with its position among the words.
fn one_after_the_other(
    scripts: &[(usize, Form, String)],
    words: &[String],
    variables: &BTreeMap<String, String>,
) -> String {
    let line = |(at, form, path): &(usize, Form, String)| {
        let (program, rest): (&str, Vec<String>) = match form {
            Form::Sql | Form::Jinja => (
                "spark-sql -f",
                variables.iter().flat_map(|(name, value)| ["--hivevar".into(), format!("{name}={value}")]).collect(),
            ),
            _ => {
                let arguments = words[at + 1..].iter().filter(|word| Form::of(word).is_none()).cloned().collect();
                (if *form == Form::Python { "python" } else { "bash" }, arguments)
            }
        };
        format!("{program} {} {}", placeholder::shell_word(&format!("/{path}")), shell_line(&rest))
    };
    join(scripts.iter().map(line), "\n")
}

/// Returns the position of the application that `spark-submit` starts.
fn application_among(words: &[String]) -> Option<usize> {
    let mut at = 1;
    while words.get(at)?.starts_with('-') {
        at += if words[at].contains('=') || SWITCHES.contains(&words[at].as_str()) { 1 } else { 2 };
    }
    Some(at)
}

/// Returns whether a program and its options can stand in the settings as they are.
fn are_plain(words: &[String]) -> bool {
    !words.iter().any(|word| placeholder::has_any(word)) && masked_words(words, &[]) == words
}

/// Returns the action in which a client runs some SQL. `words` are the client and its options. Returns `None` if the
/// settings cannot say the same.
pub fn with_client(client: Client, words: &[String], work: Work) -> Option<Action> {
    let mut kept = vec![words[0].clone()];
    let mut variables = BTreeMap::new();
    let mut rest = words[1..].iter();
    while let Some(word) = rest.next() {
        let flag = word.trim_start_matches('-');
        if !word.starts_with('-') || !matches!(flag, "d" | "define" | "hivevar" | "hiveconf") {
            kept.push(word.clone());
            continue;
        }
        let pair = rest.next()?;
        match pair.split_once('=')? {
            (name, _) if flag == "hiveconf" && name.contains('.') => kept.extend([word.clone(), pair.clone()]),
            // Only Hive is given each variable as a setting too.
            _ if flag == "hiveconf" && client != Client::Hive => return None,
            (name, value) => _ = variables.insert(name.to_owned(), value.to_owned()),
        }
    }
    if !are_plain(&kept) || kept.iter().any(|word| word == "-e" || word == "-i" || word == "-f") {
        return None;
    }
    Some(Action { program: Some(kept.remove(0)), options: kept, variables, ..work.into() })
}

/// Returns the action in which a client runs SQL that stands in the schedule itself.
pub fn embedded_sql(client: Client, words: &[String], sql: &str) -> Action {
    with_client(client, words, Work::Embedded(Form::Sql, sql.into())).unwrap_or_else(|| {
        Work::Embedded(Form::Shell, shell_line(&[words, &["-e".into(), sql.into()]].concat())).into()
    })
}
