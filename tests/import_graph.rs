//! Which files of a crate use items that other files define.
//!
//! `mod` declarations, re-exports and `#[cfg(test)]` modules are not edges. Method calls are not
//! seen either, since resolving them needs types.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use petgraph::algo::{astar, kosaraju_scc};
use petgraph::graph::{DiGraph, NodeIndex};
use proc_macro2::{Spacing, TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{UseTree, Visibility};

/// The segments of a path such as `crate::text::Frame`.
type ItemPath = Vec<String>;

#[derive(Default)]
struct Module {
    file: NodeIndex,
    /// The path behind each name that a `use` declares.
    imports: BTreeMap<String, ItemPath>,
    used_paths: Vec<ItemPath>,
}

/// One cycle for each group of files that depend on each other, as `a.rs -> b.rs -> a.rs`.
/// `sources` has each file's path under `src` and its text.
pub fn find_cycles(sources: &[(PathBuf, String)]) -> Vec<String> {
    let mut graph = DiGraph::<&Path, ()>::new();
    let mut collector = ModuleCollector::default();
    for (path, text) in sources {
        let syntax =
            syn::parse_file(text).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        collector.module_path = get_module_path(path);
        collector.get_module().file = graph.add_node(path);
        collector.visit_file(&syntax);
    }
    let modules = collector.modules;
    for (module_path, module) in &modules {
        for used_path in &module.used_paths {
            let file = find_defining_file(&modules, module_path, used_path);
            if let Some(file) = file.filter(|&file| file != module.file) {
                graph.update_edge(module.file, file, ());
            }
        }
    }
    let describe_cycle = |component: Vec<NodeIndex>| {
        let start = *component.iter().min()?;
        let next = graph.neighbors(start).find(|file| component.contains(file))?;
        let (_, files) = astar(&graph, next, |file| file == start, |_| 1, |_| 0)?;
        let names = [start].into_iter().chain(files).map(|file| graph[file].display());
        Some(names.format(" -> ").to_string())
    };
    kosaraju_scc(&graph).into_iter().filter_map(describe_cycle).collect()
}

fn get_module_path(file: &Path) -> ItemPath {
    let mut path =
        file.with_extension("").iter().map(|part| part.display().to_string()).collect_vec();
    let is_root = path == ["lib"] || path == ["main"];
    path.pop_if(|name| is_root || name == "mod");
    path
}

/// `None` if `path` names a module. A name from another crate or a local scope gives the file of `scope`.
fn find_defining_file(
    modules: &BTreeMap<ItemPath, Module>,
    scope: &[String],
    path: &[String],
) -> Option<NodeIndex> {
    let (name, rest) = path.split_first()?;
    let module = modules.get(scope)?;
    let child = [scope, &path[..1]].concat();
    let is_child = modules.contains_key(&child);
    // In `use anyhow::anyhow`, the first segment is the crate and not the import itself.
    let import = module.imports.get(name).filter(|import| is_child || import[0] != *name);
    match (name.as_str(), import) {
        ("crate", _) => find_defining_file(modules, &[], rest),
        ("self", _) => find_defining_file(modules, scope, rest),
        ("super", _) => find_defining_file(modules, scope.split_last()?.1, rest),
        _ if is_child && (!rest.is_empty() || import.is_none()) => {
            find_defining_file(modules, &child, rest)
        }
        (_, Some(import)) => find_defining_file(modules, scope, &[import, rest].concat()),
        _ => Some(module.file),
    }
}

#[derive(Default)]
struct ModuleCollector {
    modules: BTreeMap<ItemPath, Module>,
    /// The module that is being visited.
    module_path: ItemPath,
}

impl ModuleCollector {
    fn get_module(&mut self) -> &mut Module {
        self.modules.entry(self.module_path.clone()).or_default()
    }

    fn add_imports(&mut self, tree: &UseTree, mut path: ItemPath, is_reexport: bool) {
        let (name, alias) = match tree {
            UseTree::Path(tree) => {
                path.push(tree.ident.to_string());
                return self.add_imports(&tree.tree, path, is_reexport);
            }
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.add_imports(tree, path.clone(), is_reexport);
                }
                return;
            }
            UseTree::Name(tree) => (tree.ident.to_string(), None),
            UseTree::Rename(tree) => (tree.ident.to_string(), Some(tree.rename.to_string())),
            UseTree::Glob(_) => ("*".to_owned(), None),
        };
        path.extend((name != "self").then_some(name));
        let module = self.get_module();
        module.used_paths.extend((!is_reexport).then(|| path.clone()));
        let name = alias.or(path.last().cloned()).filter(|name| name != "*");
        module.imports.extend(name.map(|name| (name, path)));
    }

    /// A macro's input has no syntax tree, so its paths are read from its tokens.
    fn add_macro_paths(&mut self, tokens: TokenStream) {
        let mut path = Vec::new();
        let mut follows_separator = false;
        for token in tokens {
            match token {
                TokenTree::Group(group) => self.add_macro_paths(group.stream()),
                TokenTree::Ident(name) => {
                    if !std::mem::take(&mut follows_separator) {
                        self.get_module().used_paths.push(std::mem::take(&mut path));
                    }
                    path.push(name.to_string());
                }
                TokenTree::Punct(mark) if mark.as_char() == ':' => {
                    follows_separator |= mark.spacing() == Spacing::Joint;
                }
                _ => {}
            }
        }
        self.get_module().used_paths.push(path);
    }
}

impl Visit<'_> for ModuleCollector {
    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        let is_test = item.attrs.iter().any(|attribute| {
            attribute.path().is_ident("cfg")
                && attribute.parse_args::<syn::Ident>().is_ok_and(|name| name == "test")
        });
        if item.content.is_some() && !is_test {
            let file = self.get_module().file;
            self.module_path.push(item.ident.to_string());
            self.get_module().file = file;
            visit::visit_item_mod(self, item);
            self.module_path.pop();
        }
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_imports(&item.tree, Vec::new(), !matches!(item.vis, Visibility::Inherited));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let segments = path.segments.iter().map(|segment| segment.ident.to_string());
        self.get_module().used_paths.push(segments.collect());
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, invocation: &syn::Macro) {
        self.visit_path(&invocation.path);
        self.add_macro_paths(invocation.tokens.clone());
    }
}
