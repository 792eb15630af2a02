//! Where a table stands in its config, so that a fault that shows in a case can point at its line.

use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use super::parse::{Item, Mistake};
use crate::{Error, user::Fault};

pub struct ConfigText {
    pub name: String,
    pub text: String,
}

impl ConfigText {
    /// The message, above the line that it is about.
    pub fn error(&self, Mistake { span, message }: Mistake) -> Error {
        let snippet = Snippet::source(&self.text)
            .path(&self.name)
            .annotation(AnnotationKind::Primary.span(span));
        let report = Level::ERROR.no_name().primary_title(message).element(snippet);
        Error::Input(Renderer::plain().render(&[report]))
    }
}

#[derive(Clone)]
pub struct Origin {
    pub config: Arc<ConfigText>,
    /// From the document to the table, as in a fault's path.
    pub path: Vec<String>,
}

impl Origin {
    pub fn entry(&self, list: &str, index: usize) -> Self {
        let path = [&self.path[..], &[list.into(), index.to_string()]].concat();
        Self { config: self.config.clone(), path }
    }

    /// The text is parsed again, since only an error needs the places of its values.
    pub fn error(&self, Fault { path, message }: Fault) -> Error {
        let Ok(document) = DeTable::parse(&self.config.text) else { return Error::Input(message) };
        let document = Spanned::new(document.span(), DeValue::Table(document.into_inner()));
        let path = [self.path.clone(), path].concat();
        self.config.error(locate(&document, Fault { path, message }))
    }
}

/// A step of the path that the config lacks is passed over. That is so for a key with a default, for the
/// index of a list that is written as one value, and for the `steps` of a bench with one kernel.
pub fn locate(table: &Item<'_>, Fault { path, message }: Fault) -> Mistake {
    let item = path.iter().fold(table, |item, key| {
        let inner = match item.get_ref() {
            DeValue::Table(table) => table.get(&**key),
            DeValue::Array(list) => key.parse().ok().and_then(|index: usize| list.get(index)),
            _ => None,
        };
        inner.unwrap_or(item)
    });
    Mistake { span: item.span(), message }
}
