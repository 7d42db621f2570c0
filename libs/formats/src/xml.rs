//! A small tree of an XML file's elements, with a limit on how deep they nest.

use std::path::Path;

use itertools::Itertools;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::{Result, SourceLocation};

/// ELAN nests five deep, and FLEx ten.
pub const MAX_DEPTH: usize = 64;

#[derive(Default)]
pub(crate) struct Element {
    pub name: String,
    pub line: usize,
    pub text: String,
    /// Names and values in turn, each ended by a NUL, which XML cannot hold. Files have millions of elements.
    attributes: Box<str>,
    pub children: Vec<Element>,
}

impl Element {
    /// Gives the root. No entity is expanded but XML's own five, and no other file is read.
    pub fn parse(path: &Path, text: &str) -> Result<Self> {
        let mut reader = Reader::from_str(text);
        let mut open = vec![Self::default()];
        reader.config_mut().expand_empty_elements = true;
        let mut line = 1;
        let mut counted = 0;
        loop {
            let event = reader.read_event();
            let position = (reader.buffer_position() as usize).clamp(counted, text.len());
            line +=
                text.as_bytes()[counted..position].iter().filter(|&&byte| byte == b'\n').count();
            counted = position;
            let broken = |cause: &dyn std::fmt::Display| {
                SourceLocation::line(path, line)
                    .error(format!("the XML is broken: {cause}"), "Export the file again.")
            };
            let depth = open.len();
            let current = open.last_mut().expect("the document stays open");
            match event.map_err(|cause| broken(&cause))? {
                Event::Start(_) if depth > MAX_DEPTH => {
                    return Err(broken(&format!("it nests over the limit of {MAX_DEPTH} levels")));
                }
                Event::Start(start) => {
                    open.push(Self::start(&start, line).map_err(|cause| broken(&cause))?)
                }
                Event::End(_) if depth > 1 => {
                    let closed = open.pop().expect("it is open");
                    let siblings = &mut open[depth - 2].children;
                    // Most elements have one child, and a vector would make room for four.
                    siblings.reserve_exact(usize::from(siblings.is_empty()));
                    siblings.push(closed);
                }
                Event::Text(text) => current.text += &text,
                Event::CData(text) => current.text += &text,
                Event::GeneralRef(name) => {
                    current.text += &quick_xml::escape::unescape(&format!("&{};", &*name))
                        .map_err(|cause| broken(&cause))?
                }
                Event::Eof => {
                    return current
                        .children
                        .pop()
                        .filter(|_| depth == 1)
                        .ok_or_else(|| broken(&"it ends too soon"));
                }
                _ => {}
            }
        }
    }

    fn start(start: &BytesStart, line: usize) -> quick_xml::Result<Self> {
        let mut attributes = String::with_capacity(start.attributes_raw().len());
        // Checking for repeated attributes takes time that grows with the square of their number.
        for attribute in start.attributes().with_checks(false) {
            let attribute = attribute?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0)?;
            attributes.extend([attribute.key.as_ref(), "\0", &value, "\0"]);
        }
        Ok(Self {
            name: start.local_name().as_ref().to_owned(),
            line,
            attributes: attributes.into(),
            ..Self::default()
        })
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.split('\0').tuples().find_map(|(key, value)| (key == name).then_some(value))
    }

    pub fn all(&self, name: &'static str) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(move |child| child.name == name)
    }

    /// The elements inside each child of this name, whatever their own names.
    pub fn inside(&self, name: &'static str) -> impl Iterator<Item = &Self> {
        self.all(name).flat_map(|group| &group.children)
    }
}
