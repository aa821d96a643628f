//! Which parameters a template reads.

use std::{collections::BTreeSet, io};

use typst::syntax::{LinkedNode, SyntaxKind, ast, parse};

use crate::Assets;

/// Those of `names` that neither the template nor a file that it names reads.
pub async fn unread_parameters(template: &str, assets: &dyn Assets, names: Vec<String>) -> io::Result<Vec<String>> {
    let mut unparsed = assets.list("templates").await?;
    unparsed.retain(|path| path.ends_with(".typ"));
    let mut mentions = Mentions::default();
    let is_reached = |path: &String, mentions: &Mentions| {
        path == template || mentions.words.iter().any(|word| word.rsplit('/').next() == path.rsplit('/').next())
    };
    while let Some(next) = unparsed.iter().position(|path| is_reached(path, &mentions)) {
        let source = assets.read(&unparsed.swap_remove(next)).await?;
        mentions.add(&LinkedNode::new(&parse(&String::from_utf8_lossy(&source))));
    }
    Ok(names.into_iter().filter(|name| !mentions.reads_all && !mentions.words.contains(name)).collect())
}

#[derive(Default)]
struct Mentions {
    /// The identifiers and strings of the code, and so no word of the text or of a comment.
    words: BTreeSet<String>,
    /// It loops over `params`, passes it on whole, or looks up a name that it computes.
    reads_all: bool,
}

impl Mentions {
    fn add(&mut self, node: &LinkedNode) {
        if let Some(text) = node.cast::<ast::Str>() {
            self.words.insert(text.get().into());
        }
        if matches!(node.kind(), SyntaxKind::Ident | SyntaxKind::MathIdent) {
            self.words.insert(node.leaf_text().to_string());
            self.reads_all |= node.leaf_text() == "params" && is_used_whole(node);
        }
        node.children().for_each(|child| self.add(&child));
    }
}

fn is_used_whole(params: &LinkedNode) -> bool {
    let Some(parent) = params.parent() else { return false };
    if parent.kind() != SyntaxKind::FieldAccess {
        let is_bound = [SyntaxKind::LetBinding, SyntaxKind::Destructuring, SyntaxKind::Params, SyntaxKind::Named];
        return !is_bound.contains(&parent.kind());
    }
    // In `sys.inputs.params`, the whole access is the dictionary.
    if params.prev_sibling().is_some() {
        return is_used_whole(parent);
    }
    let call = parent.parent().and_then(|call| call.cast::<ast::FuncCall>());
    let first_argument = call.and_then(|call| call.args().items().next());
    let is_lookup_by_name = matches!(first_argument, Some(ast::Arg::Pos(ast::Expr::Str(_))));
    call.is_some() && !is_lookup_by_name
}
