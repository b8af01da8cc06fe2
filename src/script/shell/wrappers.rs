//! Programs that start another command: shells, `env` and `sudo`, `ssh`, containers and `xargs`.

use std::collections::BTreeMap;

use super::Shell;
use super::simple::Site;
use super::word::{Field, arguments_of, texts_of};
use crate::script::flow::{Flow, Going, LoopEnd};
use crate::script::reader::Start;
use crate::script::text::{Text, UNKNOWN};
use crate::script::words::{after_options, is_among, is_option, option, options};

/// Each wrapper, with those of its options that take a value, and how many operands come before the command.
const PLAIN_WRAPPERS: [(&str, &str, usize); 8] = [
    ("nohup", "", 0),
    ("time", "-f -o", 0),
    ("nice", "-n", 0),
    ("ionice", "-c -n", 0),
    ("setsid", "", 0),
    ("stdbuf", "-i -o -e", 0),
    ("timeout", "-s -k --signal --kill-after", 1),
    ("flock", "-w -E --timeout", 1),
];
const DOCKER_OPTIONS: &str = "-e --env -u --user -w --workdir --env-file -v --volume --name --network --net -p --publish -h \
    --hostname -m --memory --cpus --mount --link --add-host --index -l --label --platform";

/// Returns the last fields, as many as `rest` has words.
fn tail<'a>(fields: &'a [Field], rest: &[Text]) -> &'a [Field] {
    &fields[fields.len() - rest.len()..]
}

impl Shell<'_, '_> {
    /// Runs a wrapper. Returns `None` for a program that is none.
    pub(super) fn wrapper(&mut self, name: &str, fields: &[Field], site: Site<'_>) -> Option<Going> {
        let words = texts_of(fields);
        if let Some((_, valued, operands)) = PLAIN_WRAPPERS.iter().find(|(known, ..)| *known == name) {
            let rest = after_options(&words, valued).get(*operands..).unwrap_or_default();
            return Some(match rest {
                [flag, line] if flag.is("-c") => self.line_in_child(line, None),
                _ => self.wrapped(tail(fields, rest), None, site),
            });
        }
        Some(match name {
            "sh" | "bash" | "ksh" | "dash" | "zsh" => self.shell(fields, site),
            "env" | "sudo" => self.with_other_environment(name, fields, site),
            "su" | "runuser" => {
                let is_login =
                    words.iter().any(|word| word.is("-") || word.is("-l") || word.is("--login") || word.is("-lc"));
                let line =
                    option(&words, &["-c", "-lc", "--command"]).unwrap_or_else(|| self.take_input(site.location));
                self.line_in_child(&line, is_login.then(BTreeMap::new))
            }
            "ssh" => {
                let after_host = after_options(&words, "-p -i -o -l -F -J -b -c -E -L -R").get(1..).unwrap_or_default();
                let line = Text::joined(after_options(after_host, "-p -i -o -l"), &Text::from(" "));
                let line = if line.is_empty() { self.take_input(site.location) } else { line };
                self.line_in_child(&line, Some(BTreeMap::new()))
            }
            "sshpass" => self.wrapped(tail(fields, after_options(&words, "-p -f -P")), None, site),
            "docker" | "podman" | "docker-compose" => {
                let rest = after_options(&words, "-f --file -p -H --context");
                let rest = rest
                    .strip_prefix(&[Text::from("compose")])
                    .map_or(rest, |rest| after_options(rest, "-f --file -p"));
                let (_, rest) = rest.split_first().filter(|(verb, _)| verb.is("exec") || verb.is("run"))?;
                let command = after_options(rest, DOCKER_OPTIONS).get(1..).filter(|command| !command.is_empty())?;
                let own = self.environment();
                let variable = |word: Text| match word.split_at_first('=') {
                    Some((name, value)) => Some((name.to_string(), value)),
                    None => Some((word.to_string(), own.get(&word.to_string())?.clone())),
                };
                let given = options(&rest[..rest.len() - command.len()], &["-e", "--env"]);
                self.wrapped(tail(fields, command), Some(given.into_iter().filter_map(variable).collect()), site)
            }
            "kubectl" | "oc" if words.iter().any(|word| word.is("exec")) => {
                let at = words.iter().position(|word| word.is("--"))?;
                self.wrapped(&fields[at + 1..], Some(BTreeMap::new()), site)
            }
            "xargs" => self.xargs(fields, site),
            _ => return None,
        })
    }

    /// Starts a program, which is never a function. With no environment it gets ours.
    fn wrapped(&mut self, command: &[Field], environment: Option<BTreeMap<String, Text>>, site: Site<'_>) -> Going {
        let Some((name, arguments)) = command.split_first() else {
            self.end_of_program(site.location);
            return Ok(());
        };
        // How the program was spelled may tell what an unknown one is.
        let raw = self.reader.files.place(name.text.location(), None).text().to_owned();
        let site = Site { raw: &raw, ..site };
        let run = |shell: &mut Self| {
            shell.by_variant(&name.text, &mut |shell, name| {
                if name.is("true") || name.is("false") || name.is("test") {
                    shell.builtin_or_program(name, arguments, site)
                } else {
                    shell.program(name, arguments, site)
                }
            })
        };
        let Some(environment) = environment else { return run(self) };
        let start = Start { environment, ..self.start(&[]) };
        self.child("sh", start, run);
        Ok(())
    }

    fn line_in_child(&mut self, line: &Text, environment: Option<BTreeMap<String, Text>>) -> Going {
        let mut start = self.start(&[]);
        start.environment = environment.unwrap_or(start.environment);
        self.child("sh", start, |shell| shell.run_each(line));
        Ok(())
    }

    /// Runs `env` or `sudo`.
    fn with_other_environment(&mut self, name: &str, fields: &[Field], site: Site<'_>) -> Going {
        let words = texts_of(fields);
        let rest = after_options(&words, "-u -g -C -p --unset --user");
        let own = &words[..words.len() - rest.len()];
        let has_flag = |flags: &str| own.iter().any(|word| is_among(&word.to_string(), flags));
        let keeps = if name == "sudo" { has_flag("-E --preserve-env") } else { !has_flag("-i --ignore-environment") };
        let mut environment = if keeps { self.environment() } else { BTreeMap::new() };
        for removed in options(own, &["-u", "--unset"]).iter().filter(|_| name == "env") {
            environment.remove(&removed.to_string());
        }
        let assignments: Vec<(Text, Text)> = rest.iter().map_while(|word| word.split_at_first('=')).collect();
        let command = tail(fields, &rest[assignments.len()..]);
        for (name, value) in assignments {
            self.reader.note_value_of(&name.to_string(), &value);
            environment.insert(name.to_string(), value);
        }
        if command.is_empty() && name == "sudo" {
            let input = self.take_input(site.location);
            return self.line_in_child(&input, Some(environment));
        }
        self.wrapped(command, Some(environment), site)
    }

    fn shell(&mut self, fields: &[Field], site: Site<'_>) -> Going {
        let mut flags = String::new();
        let mut options = Vec::new();
        let mut rest = fields;
        while let Some(word) = rest.first().map(|field| &field.text).filter(|word| is_option(word) || word.is("-")) {
            rest = &rest[1..];
            flags += if word.after("--").is_some() { String::new() } else { word.to_string() }.as_str();
            if word.after("--").is_none() && word.last().is_some_and(|last| last.value == 'o') {
                options.extend(rest.split_off_first().map(|name| name.text.to_string()));
            }
        }
        if flags.contains('e') {
            options.push("errexit".into());
        }
        let options: Vec<&str> = options.iter().map(String::as_str).collect();
        if flags.contains('n') {
            self.end_of_program(site.location);
            return Ok(());
        }
        let (name, line, arguments) = match rest {
            [line, rest @ ..] if flags.contains('c') => {
                (rest.first().map(|name| name.text.to_string()), line.text.clone(), rest.get(1..).unwrap_or_default())
            }
            [path, arguments @ ..] if !flags.contains('s') => {
                let start = self.start(&arguments_of(arguments));
                return self.script_file(&path.text, start, Some(&options), site.location);
            }
            arguments => (None, self.take_input(site.location), arguments),
        };
        let start = self.start(&arguments_of(arguments));
        self.child(&name.unwrap_or("bash".into()), start, |shell| {
            for option in &options {
                shell.set_option(option, true);
            }
            shell.run_each(&line)
        });
        Ok(())
    }

    fn xargs(&mut self, fields: &[Field], site: Site<'_>) -> Going {
        let words = texts_of(fields);
        let rest = after_options(&words, "-n -I -P -L -d -a -s -E");
        let own = &words[..words.len() - rest.len()];
        let echo = [Field::plain(Text::from("echo"))];
        let command = if rest.is_empty() { &echo[..] } else { tail(fields, rest) };
        let mark = option(own, &["-I"]).or(own.iter().any(|word| word.is("-i")).then(|| Text::from("{}")));
        let count =
            if mark.is_some() { Some(1) } else { option(own, &["-n"]).map_or(Some(i64::MAX), |count| count.number()) };
        let is_plain = own.iter().all(|word| !is_option(word) || "nIiPrt".contains(word[1].value));
        let run = |shell: &mut Self, items: &[Field]| {
            let filled = |field: &Field| match mark.as_ref().zip(items.first()) {
                Some((mark, item)) => Field { text: field.text.replaced(mark, &item.text), ..*field },
                None => field.clone(),
            };
            let appended = items.iter().filter(|_| mark.is_none()).cloned();
            shell.wrapped(&command.iter().map(filled).chain(appended).collect::<Vec<_>>(), None, site)
        };
        let input = self.take_input(site.location);
        self.by_variant(&input, &mut |shell, input| {
            let is_known = is_plain && !input.has_unknown() && !input.iter().any(|it| "'\"\\".contains(it.value));
            let Some(count) = count.filter(|count| is_known && *count > 0) else {
                let unknown = Field { is_many: true, ..Field::plain(Text::hole(UNKNOWN, site.location)) };
                shell.reader.holes.lost(input);
                if matches!(shell.some_turns(|shell| run(shell, std::slice::from_ref(&unknown)))?, LoopEnd::GivenUp) {
                    shell.give_up(site.location);
                }
                return Ok(());
            };
            let lines = input.lines().into_iter().map(|line| line.trim_start(char::is_whitespace));
            let items: Vec<Text> =
                if mark.is_some() { lines.filter(|line| !line.is_empty()).collect() } else { input.words() };
            let items: Vec<Field> = items.into_iter().map(Field::plain).collect();
            if items.is_empty() && mark.is_none() && !own.iter().any(|word| word.is("-r")) {
                return run(shell, &[]);
            }
            let mut has_failed = false;
            for items in items.chunks(count as usize) {
                run(shell, items)?;
                has_failed |= !shell.state.status.is("0");
            }
            // It goes on after a command that fails, and then fails itself.
            shell.set_status(if shell.state.has_failed && has_failed {
                Some(false)
            } else {
                (!has_failed).then_some(true)
            });
            Ok(())
        })
    }
}
