//! How the DAG starts a script: with which arguments, environment and folder.

use super::files::resolved;
use super::reader::{Reader, Start, date_in};
use super::text::{Text, WORDS};
use super::words::options;
use crate::model::{DateVariable, Name};
use crate::settings::{List, references_in};

/// What `--conf` gives a program that `spark-submit` starts. It gets them among its environment.
pub fn spark_settings(words: &[Text]) -> Vec<(String, Text)> {
    let settings = options(words, &["--conf"]).into_iter().filter_map(|setting| setting.split_at_first('='));
    settings.map(|(name, value)| (name.to_string(), value)).collect()
}

impl<'p> Reader<'p> {
    /// Returns the arguments, the environment and the folder with which the DAG starts the script.
    pub fn start(&mut self) -> Start {
        let task = self.task;
        let settings = &self.task.settings;
        let variables = self.variables();
        let filled = |word: &str| {
            let mut text = Text::from(word);
            for (name, value) in variables.iter().filter(|_| word.contains('{')) {
                for opening in ["${", "{"] {
                    text = text.replaced(&Text::from(&*format!("{opening}{name}}}")), value);
                }
            }
            for name in references_in(word).filter(|name| !task.variables.contains_key(&Name::from(*name))) {
                text = text.replaced(&Text::from(&*format!("${{{name}}}")), &Text::unknown(0));
            }
            text
        };
        let mut arguments: Vec<Text> = settings.args.iter().map(|word| filled(word)).collect();
        for (argument, raw) in arguments.iter_mut().zip(&settings.args) {
            if let Some((example_day, (start, day))) = self.example_day.zip(date_in(raw)) {
                let format = if raw[start..].contains('-') { "%Y-%m-%d" } else { "%Y%m%d" };
                let Ok(days) = i16::try_from((day - example_day).get_days()) else { continue };
                *argument = Text::from(&raw[..start]).plus(&self.date_text(DateVariable::new(days, format), 0));
            }
        }
        if self.has_any_arguments {
            arguments.push(Text::hole(WORDS, 0));
        }
        let own = settings.env.iter().map(|(name, value)| (name.clone(), filled(value)));
        let options: Vec<Text> = settings.engine.options.iter().flat_map(List::iter).map(Text::from).collect();
        let shared = variables.iter().map(|(name, value)| (name.to_string(), value.clone()));
        let environment = shared.chain(own).chain(spark_settings(&options)).collect();
        let folder = match &settings.folder {
            Some(folder) => resolved("", folder),
            None => super::folder_of(&self.files.script().file.path).to_owned(),
        };
        Start { arguments, environment, folder }
    }

    /// The script's own text, with the variables of `fill` replaced.
    pub fn script_text(&mut self) -> Text {
        let mut text = self.files.script().text();
        let fill = &self.task.settings.fill;
        if !fill.is_empty() {
            for (name, value) in self.variables().into_iter().filter(|(name, _)| fill.contains(name)) {
                text = text.replaced(&Text::from(&*format!("${{{name}}}")), &value);
            }
        }
        text
    }
}
