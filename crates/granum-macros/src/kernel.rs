//! Expands `kernel!`. The user's closure becomes a list of captures, a native body for the host,
//! and a tracing body that builds the IR for devices.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::{ParseStream, Parser};
use syn::{Error, Expr, Pat, Path, Result, ReturnType, Token};

use crate::capture::Capture;
use crate::lower::{Lowering, hidden, ungrouped};

pub(crate) fn expand(input: TokenStream) -> Result<TokenStream> {
    let (krate, mut closure) = parse.parse2(input)?;
    let Expr::Closure(closure) = ungrouped(&mut closure) else {
        return Err(Error::new_spanned(closure, "expected a closure, as in `kernel!(|i| …)`"));
    };
    if let Some(token) = closure.asyncness {
        return Err(Error::new_spanned(token, "a kernel cannot be `async`"));
    }
    let (patterns, types): (Vec<_>, Vec<_>) = closure.inputs.iter().map(typed).unzip();
    let (pattern, input_type) = match (&patterns[..], &types[..]) {
        ([pattern], [ty]) => (quote!(#pattern), quote!(#ty)),
        ([_, _, _], _) => (quote!((#(#patterns),*)), quote!((#(#types),*))),
        _ => {
            let begin = closure.inputs_begin;
            let end = closure.inputs_end;
            let message = "a kernel takes the item's index, as `|i|` or `|[i, j]|`, and returns its \
                           contribution to a reduction; a scan's second kernel takes \
                           `|i, prefix, value|`";
            return Err(Error::new_spanned(quote!(#begin #end), message));
        }
    };

    let mut lowering = Lowering::of_kernel(&krate);
    let private = lowering.private.clone();
    let item = lowering.item.clone();
    let input = hidden("input");
    let all = hidden("captures");
    let bindings = lowering.bind(&Pat::parse_single.parse2(pattern.clone())?, quote!(#input))?;
    lowering.mark_item(&patterns[0])?;
    let item_types = lowering.keep_item_signed();
    let traced_body = lowering.outer_body(&mut closure.body)?;

    let captures = tree(&lowering.captures, &|capture| capture.expression(&private));
    let handles = tree(&lowering.captures, &|capture| capture.handle.to_token_stream());
    let names = lowering.captures.iter().map(|capture| &capture.handle);
    let borrows = names.map(|name| quote!(let #name = &*#name;));
    let traced_handles = unpack(&lowering.captures, &quote!(#all));
    let capture_types = lowering.keep_captures_signed();
    let import = lowering.import();
    let output = &closure.output;
    let body = &closure.body;
    let allowances = lowering.allowances();
    let traced_output = match output {
        ReturnType::Default => quote!(),
        ReturnType::Type(_, ty) => quote!(-> #private::trace::Traced<#ty>),
    };
    Ok(quote!({
        #import
        #private::kernel(
            ::core::marker::PhantomData::<#input_type>,
            #captures,
            #[inline(always)]
            #allowances
            move |#item, #pattern, #handles| #output { #(#borrows)* #body },
            #[allow(unused, clippy::all, clippy::pedantic, clippy::restriction)]
            move |#input, #all| #traced_output {
                #traced_handles #capture_types #bindings #item_types #traced_body
            },
        )
    }))
}

/// Splits a closure parameter into its pattern and its type. The type has `_` wherever the syntax
/// does not determine it.
fn typed(parameter: &Pat) -> (Pat, TokenStream) {
    match parameter {
        Pat::Type(typed) => ((*typed.pat).clone(), typed.ty.to_token_stream()),
        Pat::Slice(slice) => {
            let rank = slice.elems.len();
            (parameter.clone(), quote!([_; #rank]))
        }
        _ => (parameter.clone(), quote!(_)),
    }
}

/// Arranges the captures as a binary tree of pairs. The tree is balanced, so that even a very large
/// number of captures stays within rustc's recursion limit.
fn tree(captures: &[Capture], leaf: &dyn Fn(&Capture) -> TokenStream) -> TokenStream {
    match captures {
        [] => quote!(()),
        [capture] => leaf(capture),
        _ => {
            let (left, right) = captures.split_at(captures.len() / 2);
            let left = tree(left, leaf);
            let right = tree(right, leaf);
            quote!((#left, #right))
        }
    }
}

/// Returns the statements of the tracing body that bind each leaf of a [`tree`] to its handle.
fn unpack(captures: &[Capture], tree: &TokenStream) -> TokenStream {
    match captures {
        [] => quote!(),
        [capture] => {
            let handle = &capture.handle;
            let name = capture.name();
            quote!(let #handle = #tree.named(#name);)
        }
        _ => {
            let (left, right) = captures.split_at(captures.len() / 2);
            let left = unpack(left, &quote!(#tree.fields().0));
            let right = unpack(right, &quote!(#tree.fields().1));
            quote!(#left #right)
        }
    }
}

fn parse(input: ParseStream<'_>) -> Result<(Path, Expr)> {
    let krate = input.parse()?;
    input.parse::<Token![,]>()?;
    let closure = input.parse()?;
    input.parse::<Option<Token![,]>>()?;
    Ok((krate, closure))
}
