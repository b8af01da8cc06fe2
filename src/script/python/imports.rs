//! Modules: those of the project, which are followed, and those from outside, which go by their names.

use std::rc::Rc;

use super::heap::ObjectKind;
use super::objects::record;
use super::parameters::Arguments;
use super::syntax::{Code, SyntaxNode};
use super::trust::{Trust, trust_in};
use super::value::{Id, Value};
use super::{Frame, Interpreter, library};
use crate::model::Name;
use crate::script::files::{Opened, folder_of, resolved};
use crate::script::flow::Going;
use crate::script::words::is_among;

/// A field of a module that is a package: the folder of its own modules.
const FOLDER: &str = "folder ";

/// Whether a folder with no `__init__.py` is a package.
#[derive(Clone, Copy, PartialEq, Eq)]
enum BareFolder {
    Counts,
    Ignored,
}

impl Interpreter<'_, '_> {
    pub(super) fn new_module(&mut self, path: &str, name: &str) -> Id {
        self.allocate(
            record(ObjectKind::Module, [("__name__", Value::of(name)), ("__file__", Value::of(&format!("/{path}")))]),
            0,
        )
    }

    pub(super) fn imports(&mut self, node: &SyntaxNode) -> Going {
        let code = Rc::clone(&self.frame.code);
        let location = self.location(node);
        let spelled = |node: &SyntaxNode| code.spelled(node).replace(|it: char| it.is_whitespace() || it == '\\', "");
        let from = node.field("module_name").map(|name| self.import(&spelled(name))).transpose()?;
        if let Some(module) = from.as_ref().filter(|_| node.of_kind("wildcard_import").next().is_some()) {
            self.import_all(module, location);
        }
        for item in node.fields("name") {
            let name = spelled(item.field("name").unwrap_or(item));
            let first = name.split('.').next().unwrap_or_default();
            let value = match &from {
                Some(module) => {
                    self.attribute(module, name.as_str().into(), location).and_then(|value| self.present(value))?
                }
                None if item.field("alias").is_some() || first == name => self.import(&name)?,
                None => {
                    let last = self.import(&name)?;
                    self.top_package(&name, last)?
                }
            };
            self.bind(item.field("alias").map_or(Name::from(first), |alias| alias.name), value);
        }
        Ok(())
    }

    /// What `import a.b.c` binds to `a`.
    fn top_package(&mut self, name: &str, last: Value) -> Going<Value> {
        let mut parts = name.split('.');
        let top = self.import(parts.next().unwrap_or_default())?;
        if matches!(top, Value::Object(_)) || last.is_unknown() {
            return Ok(top);
        }
        Ok(parts.rev().fold(last, |inner, part| self.new_object(record(ObjectKind::Module, [(part, inner)]), 0)))
    }

    fn import_all(&mut self, module: &Value, location: u32) {
        match (module, self.as_kind(module, ObjectKind::Module).and_then(|id| self.record(id)).cloned()) {
            (_, Some(record)) => {
                self.reader.budget.copy(record.fields.len() * 100);
                let listed =
                    record.fields.get(&Name::from("__all__")).and_then(|all| self.sequence(all, location).ok());
                let is_listed = |name: &Name| {
                    listed.as_ref().map_or(!name.starts_with('_'), |list| {
                        list.items.iter().any(|item| item.known().is_none_or(|it| *name == *it))
                    })
                };
                for (name, value) in record.fields.iter().filter(|(name, _)| is_listed(name) && !name.contains(' ')) {
                    self.bind(*name, value.clone());
                }
            }
            (Value::Unmodelled(path), _) => {
                if trust_in(path) == Trust::None {
                    self.reader.unknown_call(location, path);
                }
                self.opened_packages.push(*path);
            }
            _ => {}
        }
    }

    /// A name that no scope has: a built-in, one that a notebook is given, or one from `import *`.
    pub(super) fn built_in(&mut self, name: Name) -> Going<Value> {
        for package in self.opened_packages.clone().into_iter().rev() {
            if library::knows(&format!("{package}.{name}")) {
                return self.unmodelled_attribute(package, name, 0);
            }
        }
        let opened = |trust: Trust| self.opened_packages.iter().rfind(|package| trust_in(package) == trust);
        Ok(match opened(Trust::None).or(opened(Trust::OnlyReads)).or(opened(Trust::TouchesNoTable)) {
            _ if is_among(&name, "spark sc sqlContext hiveContext") => Value::unmodelled("pyspark.?"),
            _ if library::knows(&name) || trust_in(&name) != Trust::None => Value::Unmodelled(name),
            Some(package) => Value::unmodelled(&format!("{package}.{name}")),
            None => Value::Unknown,
        })
    }

    /// A module of the project, or else the name of one from outside.
    pub(super) fn import(&mut self, name: &str) -> Going<Value> {
        let plain = name.trim_start_matches('.');
        let dots = name.len() - plain.len();
        let mut parts = plain.split('.').filter(|part| !part.is_empty());
        let importer = self.field(self.frame.scopes[0], "__file__").known().unwrap_or_default();
        let own_folder = resolved("", folder_of(&importer));
        let found = if dots > 0 {
            Some(self.package(&resolved(&own_folder, &"../".repeat(dots - 1)), name)?)
        } else {
            // `sys.path` may lead anywhere, so a module is also known by its tail.
            let first = parts.next().unwrap_or_default();
            let folders = [own_folder, self.script_folder.clone(), String::new()];
            let is_library = trust_in(first) != Trust::None;
            let bare_folder = if is_library { BareFolder::Ignored } else { BareFolder::Counts };
            let has_module =
                |folder: &String| self.module_path(folder, &plain.replace('.', "/"), bare_folder).is_some();
            let folder =
                folders.into_iter().find(has_module).or_else(|| self.folder_by_tail(plain).filter(|_| !is_library));
            folder.map(|folder| self.submodule(&folder, first, first)).transpose()?
        };
        let Some(mut module) = found else {
            self.packages.insert(Name::from(plain.split('.').next().unwrap_or_default()));
            self.may_raise();
            return Ok(Value::unmodelled(plain));
        };
        for part in parts {
            let folder = self.as_kind(&module, ObjectKind::Module).and_then(|id| self.field(id, FOLDER).known());
            module = folder.map_or(Ok(Value::Absent), |folder| self.submodule(&folder, part, plain))?;
        }
        Ok(if module == Value::Absent {
            Value::unmodelled(&format!("{}.?", plain.trim_start_matches('.')))
        } else {
            module
        })
    }

    /// The file or the folder that a module's name stands for.
    fn module_path(&self, folder: &str, stem: &str, bare_folder: BareFolder) -> Option<String> {
        let path = resolved(folder, stem);
        let has_python =
            || self.reader.project.snapshot.paths_below(&path).take(200).any(|below| below.ends_with(".py"));
        if self.reader.files.has(&format!("{path}/__init__.py")) {
            Some(path)
        } else if self.reader.files.has(&format!("{path}.py")) {
            Some(format!("{path}.py"))
        } else {
            (bare_folder == BareFolder::Counts && has_python()).then_some(path)
        }
    }

    /// The one folder in which a dotted name leads to a file.
    fn folder_by_tail(&self, name: &str) -> Option<String> {
        let stem = name.replace('.', "/");
        let last = name.rsplit('.').next()?;
        let files = self
            .reader
            .project
            .files_named(&format!("{last}.py"))
            .iter()
            .filter_map(|path| path.strip_suffix(&format!("/{stem}.py")));
        let packages = self
            .reader
            .project
            .files_named("__init__.py")
            .iter()
            .filter_map(|path| path.strip_suffix(&format!("/{stem}/__init__.py")));
        let folders: Vec<&str> = files.chain(packages).collect();
        // Of several folders, one above the script is the one that its `sys.path` most likely has.
        let above = folders
            .iter()
            .filter(|folder| format!("{}/", self.script_folder).starts_with(&format!("{folder}/")))
            .max_by_key(|it| it.len());
        above.or(folders.first().filter(|_| folders.len() == 1)).map(|folder| (*folder).to_owned())
    }

    /// Imports a module of a package. The result is `Absent` if the folder has no such module.
    fn submodule(&mut self, folder: &str, part: &str, name: &str) -> Going<Value> {
        match self.module_path(folder, part, BareFolder::Counts) {
            Some(path) if path.ends_with(".py") => self.module(&path, name, None),
            Some(folder) => self.package(&folder, name),
            None => Ok(Value::Absent),
        }
    }

    fn package(&mut self, folder: &str, name: &str) -> Going<Value> {
        self.module(&resolved(folder, "__init__.py"), name, Some(folder))
    }

    /// Runs a module's code the first time that it is imported.
    fn module(&mut self, path: &str, name: &str, folder: Option<&str>) -> Going<Value> {
        let key = format!("module {path}");
        let mut known = Vec::new();
        self.field(self.process, &key).objects(&mut known);
        if let Some(module) = known.first() {
            return Ok(Value::Object(*module));
        }
        let module = self.new_module(path, name);
        self.set_field(self.process, &key, Value::Object(module));
        self.set_field(module, FOLDER, folder.map_or(Value::Absent, Value::of));
        if self.reader.files.has(path) {
            match self.reader.files.open(path) {
                Ok(file) => self.run_module(module, &file)?,
                Err(why) => self.reader.unknown_sql(0, format!("the module {path} {why}")),
            }
        }
        Ok(Value::Object(module))
    }

    fn run_module(&mut self, module: Id, file: &Opened) -> Going {
        self.reader.budget.depth += 1;
        let going =
            self.in_frame(Frame::new(Code::none(), Rc::new([module])), |python| python.run_code(Code::of_module(file)));
        self.reader.budget.depth -= 1;
        going
    }

    /// Returns a module's attribute. A name that a package lacks may be one of its modules.
    pub(super) fn module_attribute(&mut self, module: Id, name: Name) -> Going<Value> {
        let own = self.field(module, &name);
        match (self.narrowed(&own), self.field(module, FOLDER).known()) {
            (Value::Absent, Some(folder)) if self.module_path(&folder, &name, BareFolder::Counts).is_some() => {
                self.submodule(&folder, &name, &name)
            }
            (Value::Absent, _) if !self.opened_packages.is_empty() => self.built_in(name),
            (Value::Absent, _) if self.field(module, "__getattr__") != Value::Absent => {
                self.call(&self.field(module, "__getattr__"), Arguments::of([Value::of(&name)], 0))
            }
            (own, _) => Ok(own),
        }
    }
}
