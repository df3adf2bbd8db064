//! Generates the twin (the tracing version) of one function: its signature, its body and, for a
//! method, its finder.
//!
//! A *finder* is a method named `name_in_kernel` that has the same kind of receiver as the native
//! method. A tracing body calls the finder, so Rust's own method lookup selects the right twin.

use std::mem::take;

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::visit::{self, Visit};
use syn::visit_mut::VisitMut;
use syn::{
    Attribute, Block, Error, Expr, ExprBlock, FnArg, GenericParam, Ident,
    ParenthesizedGenericArguments, Pat, Path, ReceiverKind, Result, ReturnType, Safety, Signature,
    Type, TypePath, WherePredicate, parse_quote,
};

use super::{hiding, inlining};
use crate::lower::{Lowering, hidden};

pub(super) struct Twin<'a> {
    krate: &'a Path,
    /// The native signature, with its `Fn` bounds rewritten to take and return traced values.
    signature: Signature,
    parameters: Vec<Parameter>,
    /// The type that `Self` refers to, if the function is in an `impl`.
    owner: Option<&'a Type>,
}

/// Where a finder is declared, which determines its priority in method lookup.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Found {
    /// In an inherent `impl`.
    InType,
    /// In a trait, where an inherent method of the same name may hide the trait's method.
    InTrait,
    /// In Granum's list of standard methods, which lookup must find before either of the others.
    First,
}

struct Parameter {
    pattern: Pat,
    name: Ident,
    ty: TokenStream,
    /// Whether the parameter is a closure. The twin then takes a closure over traced values, not a
    /// `Traced` value.
    is_closure: bool,
    /// Whether the parameter's type is written as `&mut`.
    is_exclusive: bool,
}

/// Returns the attributes that hide a generated item from rustdoc and silence lints on it.
pub(super) fn lints() -> TokenStream {
    quote! {
        #[doc(hidden)]
        #[allow(unused, unreachable_pub, non_snake_case)]
        #[allow(clippy::all, clippy::pedantic, clippy::restriction)]
    }
}

impl<'a> Twin<'a> {
    pub(super) fn new(krate: &'a Path, native: &Signature) -> Result<Self> {
        if let Some(token) = native.asyncness {
            return Err(Error::new_spanned(token, "a device function cannot be `async`"));
        }
        let mut signature = native.clone();
        let closures = closure_parameters(native);
        TracedCalls(krate).visit_signature_mut(&mut signature);
        let parameters = signature.inputs.iter().enumerate().map(|(position, input)| {
            let (pattern, ty): (Pat, Type) = match input {
                FnArg::Typed(input) => ((*input.pat).clone(), (*input.ty).clone()),
                FnArg::Receiver(receiver) => {
                    let ty = match &receiver.kind {
                        ReceiverKind::Value => parse_quote!(Self),
                        ReceiverKind::Reference(_, lifetime, mutability) => {
                            parse_quote!(&#lifetime #mutability Self)
                        }
                        _ => {
                            return Err(Error::new_spanned(
                                receiver,
                                "a device method takes `self`, `&self` or `&mut self`",
                            ));
                        }
                    };
                    let ident = Ident::new("self", receiver.self_token.span);
                    (
                        Pat::Ident(syn::PatIdent {
                            attrs: vec![],
                            by_ref: None,
                            mutability: receiver.mutability,
                            ident,
                            subpat: None,
                        }),
                        ty,
                    )
                }
            };
            if let Type::Reference(to) = &ty
                && let Type::Slice(slice) = &*to.elem
            {
                let message = "a kernel has no slices: take an array, or a handle such as `Read`";
                return Err(Error::new_spanned(slice, message));
            }
            let is_closure = mentions_closure(&closures, |search| search.visit_type(&ty));
            let is_exclusive = matches!(&ty, Type::Reference(to) if to.mutability.is_some());
            let ty = if is_closure {
                quote!(#ty)
            } else {
                quote!(#krate::__private::trace::Traced<#ty>)
            };
            Ok(Parameter {
                pattern,
                name: hidden(&format!("argument_{position}")),
                ty,
                is_closure,
                is_exclusive,
            })
        });
        Ok(Self { krate, parameters: parameters.collect::<Result<_>>()?, signature, owner: None })
    }

    /// Sets the type whose `impl` contains the function.
    pub(super) fn of_type(self, owner: &'a Type) -> Self {
        Self { owner: Some(owner), ..self }
    }

    /// The names of the twin's parameters.
    pub(super) fn arguments(&self) -> Vec<&Ident> {
        self.parameters.iter().map(|parameter| &parameter.name).collect()
    }

    pub(super) fn signature(&self, name: &Ident) -> TokenStream {
        self.signature_with(
            &self.signature,
            name,
            self.parameters.iter().map(Parameter::declaration),
        )
    }

    /// Returns the twin's signature, with an extra `self` before the function's own parameters.
    pub(super) fn signature_of_method(&self, name: &Ident) -> TokenStream {
        let parameters = self.parameters.iter().map(Parameter::declaration);
        self.signature_with(&self.signature, name, [quote!(self)].into_iter().chain(parameters))
    }

    fn signature_with(
        &self,
        Signature { generics, output, .. }: &Signature,
        name: &Ident,
        parameters: impl Iterator<Item = TokenStream>,
    ) -> TokenStream {
        let krate = self.krate;
        let safety = self.safety();
        let output = if let ReturnType::Type(_, ty) = output { quote!(#ty) } else { quote!(()) };
        let where_clause = &generics.where_clause;
        let output = quote!(#krate::__private::trace::Traced<#output>);
        quote!(#safety fn #name #generics(#(#parameters),*) -> #output #where_clause)
    }

    fn safety(&self) -> Option<TokenStream> {
        matches!(self.signature.safety, Safety::Unsafe(_)).then(|| quote!(unsafe))
    }

    /// The name of the twin of an associated function.
    pub(super) fn name(&self) -> Ident {
        format_ident!("{}_on_device", self.signature.ident)
    }

    /// Returns the signature and the body of the finder, or `None` if the function is not a method.
    /// The finder passes the traced receiver on to the twin, which is declared in `owner`.
    pub(super) fn finder(
        &self,
        owner: &TokenStream,
        found: Found,
    ) -> Option<(TokenStream, TokenStream)> {
        let receiver = self.signature.receiver()?;
        let krate = self.krate;
        let twin = self.name();
        let arguments = self.arguments();
        let token = receiver.self_token;
        let (first, rest) = arguments.split_first()?;
        let (receiver, take, reference) = match &receiver.kind {
            ReceiverKind::Reference(_, _, None) => (quote!(&#token), quote!(shared), "&"),
            ReceiverKind::Reference(..) => (quote!(&mut #token), quote!(exclusive), "&mut "),
            _ if found == Found::First => (quote!(#token: Box<Self>), quote!(value), ""),
            _ => (quote!(#token), quote!(value), ""),
        };
        let check = (found == Found::InTrait).then(|| {
            let method = self.signature.ident.to_string();
            let question = hiding::question(&self.signature.ident);
            quote!(.unless_hidden(#method, #reference, #owner::#question()))
        });
        let receivers = [receiver, quote!(#first: #krate::__private::trace::Receiver)];
        let parameters =
            receivers.into_iter().chain(self.parameters[1..].iter().map(Parameter::declaration));
        let generics =
            self.signature.generics.params.iter().filter_map(|parameter| match parameter {
                GenericParam::Type(parameter) => Some(&parameter.ident),
                GenericParam::Const(parameter) => Some(&parameter.ident),
                GenericParam::Lifetime(_) => None,
            });
        let name = format_ident!("{}_in_kernel", self.signature.ident);
        let safety = self.safety();
        let body = quote!({ #safety { #owner::#twin::<#(#generics),*>(#first #check.#take(), #(#rest),*) } });
        // The finder's own receiver is a temporary, so the result must not borrow from it.
        let mut signature = self.signature.clone();
        if matches!(self.signature.receiver()?.kind, ReceiverKind::Reference(..)) {
            signature.generics.params.insert(0, parse_quote!('__result));
            NameLifetimes.visit_return_type_mut(&mut signature.output);
        }
        Some((self.signature_with(&signature, &name, parameters), body))
    }

    /// Rewrites `block` in place into the native body, and returns the tracing body.
    pub(super) fn body(
        &self,
        attributes: &mut Vec<Attribute>,
        block: &mut Block,
        is_free: bool,
    ) -> Result<TokenStream> {
        let taken = Block { brace_token: block.brace_token, stmts: take(&mut block.stmts) };
        let mut body = Expr::Block(ExprBlock { attrs: vec![], label: None, block: taken });
        let name = &self.signature.ident;
        let mut lowering = Lowering::of_function(self.krate, is_free.then(|| name.clone()));
        if let Some(owner) = self.owner {
            lowering.set_self(owner);
        }
        lowering.is_const = self.signature.constness.is_some();
        lowering.returns_reference = matches!(
            &self.signature.output,
            ReturnType::Type(_, ty) if matches!(**ty, Type::Reference(_))
        );
        if lowering.is_library {
            attributes.push(parse_quote!(#[track_caller]));
        }
        let mut bindings = Vec::new();
        for Parameter { pattern, name, is_closure, is_exclusive, .. } in &self.parameters {
            bindings.push(if *is_closure {
                lowering.bind_closure(pattern, quote!(#name))?
            } else {
                lowering.bind(pattern, quote!(#name))?
            });
            if *is_exclusive && !is_closure {
                lowering.mark_exclusive(pattern);
            }
        }
        let traced = lowering.outer_body(&mut body)?;
        let Expr::Block(native) = body else { unreachable!("lowering keeps a block a block") };
        *block = native.block;
        attributes.extend(lowering.allowances());
        let import = lowering.import();
        block.stmts.insert(0, syn::parse2(import.clone())?);
        if !attributes.iter().any(|attribute| attribute.path().is_ident("inline")) {
            attributes.push(inlining::attribute(self.krate, name, &lowering.callees));
        }
        let call = self.call(quote!(#(#bindings)* #traced));
        Ok(quote!({ #import #call }))
    }

    /// Wraps the statements of a tracing body in a call of the tracer, which supplies their
    /// parameters.
    fn call(&self, statements: TokenStream) -> TokenStream {
        let name = &self.signature.ident;
        let takes_closures = self.parameters.iter().any(|parameter| parameter.is_closure);
        let traced = self.parameters.iter().filter(|parameter| !parameter.is_closure);
        let arguments: Vec<_> = traced.map(|parameter| &parameter.name).collect();
        let parameters: Vec<_> =
            (0..arguments.len()).map(|position| hidden(&format!("parameter_{position}"))).collect();
        let mut output = match &self.signature.output {
            ReturnType::Type(_, ty) => (**ty).clone(),
            ReturnType::Default => parse_quote!(()),
        };
        InferUnnameable.visit_type_mut(&mut output);
        quote! {
            __granum::trace::call(
                ::core::stringify!(#name),
                [#(#arguments.retyped()),*],
                #takes_closures,
                |[#(#parameters),*]| -> __granum::trace::Traced<#output> {
                    #(let #arguments = __granum::trace::parameter(#parameters, #arguments);)*
                    #statements
                },
            )
        }
    }

    /// Overrides the return type. An operator needs this because its twin belongs to a different
    /// trait, which has no `Self::Output`.
    pub(super) fn returning(mut self, output: &TokenStream) -> Self {
        self.signature.output = parse_quote!(-> #output);
        self
    }
}

impl Parameter {
    fn declaration(&self) -> TokenStream {
        let Self { name, ty, .. } = self;
        quote!(#name: #ty)
    }
}

/// Replaces each `impl Trait` with `_`, because a closure's signature cannot contain `impl Trait`.
struct InferUnnameable;

impl VisitMut for InferUnnameable {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        if let Type::ImplTrait(_) = ty {
            *ty = parse_quote!(_);
        }
        syn::visit_mut::visit_type_mut(self, ty);
    }
}

/// Replaces each elided lifetime with `'__result`.
struct NameLifetimes;

impl VisitMut for NameLifetimes {
    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        reference.lifetime.get_or_insert_with(|| parse_quote!('_));
        syn::visit_mut::visit_type_reference_mut(self, reference);
    }

    fn visit_lifetime_mut(&mut self, lifetime: &mut syn::Lifetime) {
        if lifetime.ident == "_" {
            *lifetime = parse_quote!('__result);
        }
    }
}

/// Turns `Fn(A) -> R` into `Fn(Traced<A>) -> Traced<R>`.
struct TracedCalls<'a>(&'a Path);

impl VisitMut for TracedCalls<'_> {
    fn visit_parenthesized_generic_arguments_mut(
        &mut self,
        call: &mut ParenthesizedGenericArguments,
    ) {
        let krate = self.0;
        for input in &mut call.inputs {
            let ty = &input.ty;
            input.ty = parse_quote!(#krate::__private::trace::Traced<#ty>);
        }
        let output =
            if let ReturnType::Type(_, ty) = &call.output { quote!(#ty) } else { quote!(()) };
        call.output = parse_quote!(-> #krate::__private::trace::Traced<#output>);
    }
}

/// The generic parameters that have an `Fn` bound.
fn closure_parameters(signature: &Signature) -> Vec<Ident> {
    let inline = signature
        .generics
        .type_params()
        .map(|parameter| (Some(&parameter.ident), &parameter.bounds));
    let predicates = signature.generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let separate = predicates.filter_map(|predicate| match predicate {
        WherePredicate::Type(syn::PredicateType { bounded_ty: Type::Path(ty), bounds, .. }) => {
            Some((ty.path.get_ident(), bounds))
        }
        _ => None,
    });
    (inline.chain(separate))
        .filter(|(_, bounds)| {
            mentions_closure(&[], |search| {
                bounds.iter().for_each(|bound| search.visit_type_param_bound(bound))
            })
        })
        .filter_map(|(name, _)| name.cloned())
        .collect()
}

struct ClosureSearch<'a>(&'a [Ident], bool);

fn mentions_closure(closures: &[Ident], visit: impl FnOnce(&mut ClosureSearch<'_>)) -> bool {
    let mut search = ClosureSearch(closures, false);
    visit(&mut search);
    search.1
}

impl Visit<'_> for ClosureSearch<'_> {
    fn visit_parenthesized_generic_arguments(&mut self, _: &ParenthesizedGenericArguments) {
        self.1 = true;
    }

    fn visit_type_path(&mut self, ty: &TypePath) {
        self.1 |= self.0.iter().any(|name| ty.path.is_ident(name));
        visit::visit_type_path(self, ty);
    }
}
