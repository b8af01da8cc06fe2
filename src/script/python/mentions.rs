//! What a piece of Python names and may do, as far as its words tell. It stands in for following the code.

use super::syntax::{Mentions, SyntaxNode};
use crate::script::words::is_among;

/// Methods that change a list, a dictionary or a set.
const CHANGING: &str = "add append clear discard extend insert pop popitem remove reverse setdefault sort update";

impl SyntaxNode {
    pub fn mentions(&self) -> &Mentions {
        self.mentions.get_or_init(|| {
            let mut mentions = Box::<Mentions>::default();
            mentions.add(self, false);
            mentions
        })
    }
}

impl Mentions {
    fn add(&mut self, node: &SyntaxNode, is_nested: bool) {
        match node.kind {
            "identifier" => {
                self.changes_something |= is_among(&node.name, "setattr delattr exec");
                self.names.insert(node.name);
            }
            "attribute" => {
                self.changes_something |= is_among(&node.name_in("attribute"), CHANGING);
                self.attributes.insert(node.name_in("attribute"));
                if let Some(owner) = node.field("object") {
                    self.add(owner, is_nested);
                }
                return;
            }
            "global_statement" | "nonlocal_statement" => {
                self.declared.extend(node.children().map(|name| name.name));
                self.changes_something = true;
            }
            "assignment" | "for_statement" => {
                for target in node.fields("left") {
                    self.bind(target);
                }
            }
            "augmented_assignment" => {
                for target in node.fields("left") {
                    self.bind(target);
                }
                // `+=` changes a list in place, which it cannot be if a number or a text is added.
                self.changes_something |=
                    node.field("right").is_some_and(|it| !matches!(it.kind, "integer" | "string" | "float"));
            }
            "named_expression" | "function_definition" | "class_definition" => {
                _ = self.bound.insert(node.name_in("name"));
            }
            "as_pattern_target" | "delete_statement" | "aliased_import" | "dotted_name" => self.bind(node),
            "return_statement" => self.returns = true,
            "yield" => self.yields |= !is_nested,
            _ => {}
        }
        let is_nested = is_nested || matches!(node.kind, "function_definition" | "lambda");
        for child in node.children() {
            self.add(child, is_nested);
        }
    }

    fn bind(&mut self, target: &SyntaxNode) {
        match target.kind {
            "identifier" => _ = self.bound.insert(target.name),
            "attribute" | "subscript" => self.changes_something = true,
            _ => {
                for inner in target.children() {
                    self.bind(inner);
                }
            }
        }
    }
}
