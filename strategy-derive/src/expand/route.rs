//! A path as a chain of method calls that builds its route. Each step has the span of what the user wrote for it.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::Member;

use super::located;
use crate::{
    path::{Step, name_of},
    serde::Wire,
};

/// What is done along a route.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    /// Its last `[..]` is a keyed list.
    Key,
    /// Its end is dropped.
    Gate,
    /// Its end is set, and absent parents are made.
    Status,
}

/// The routes from one struct or variant.
#[derive(Clone, Copy)]
pub struct Start<'a> {
    /// The associated type of `Self` that they start at.
    pub subject: &'static str,
    pub variant: Option<&'a Ident>,
    pub is_built_in: bool,
}

pub fn name(member: &Member, wire: &Wire) -> TokenStream {
    let rust_name = name_of(member);
    match wire {
        Wire::Named(name) => quote!(__rt::Name::Known(#name)),
        Wire::Flattened | Wire::FlattenedByFunction => quote!(__rt::Name::Flattened),
        Wire::Transparent => quote!(__rt::Name::Transparent),
        Wire::Position(index) => quote!(__rt::Name::Position(#index)),
        Wire::Skipped => quote!(__rt::Name::Skipped),
        Wire::Unknown => quote!(__rt::Name::Ask(#rust_name)),
    }
}

/// Asks for the `==` of a type that has at most `depth` wrappers and collections around its values.
pub fn equality(ty: &TokenStream, depth: usize) -> TokenStream {
    let inner = (0..depth).map(|_| quote!(.inner()));
    quote!(#ty.within() #(#inner)* .equality())
}

/// The `Path` that `calls` make of `begin`.
pub fn chain(begin: &TokenStream, calls: &TokenStream) -> TokenStream {
    quote!({ let __path = #begin #calls; __path })
}

/// A call whose arguments ask `__type`, at which the path ends so far. A closure would be two more functions to compile.
fn asking(call: &TokenStream) -> TokenStream {
    quote!(; let __type = __path.value_type(); let __path = __path #call)
}

fn inspect() -> TokenStream {
    asking(&quote!(.inspect(__type.inspector())))
}

impl Start<'_> {
    pub fn begin(self) -> TokenStream {
        let subject = format_ident!("{}", self.subject);
        quote!(__rt::Path::<_, Self::#subject>::START)
    }

    /// `variant` is given for the first step of a path from it.
    fn member(member: &Member, wire: &Wire, variant: Option<&Ident>, is_mutable: bool) -> TokenStream {
        let getter = |borrow: TokenStream| match variant {
            Some(variant) => quote!(|__parent| match __parent {
                Self::#variant { #member: __field, .. } => __rt::some(__field),
                _ => ::core::option::Option::None,
            }),
            None => quote!(|__parent| __rt::some(#borrow (*__parent).#member)),
        };
        let (name, get) = (name(member, wire), getter(quote!(&)));
        let get_mut = if is_mutable { getter(quote!(&mut)) } else { quote!(__rt::read_only) };
        quote_spanned!(located(Step::Field(member.clone(), Wire::Unknown).span())=> .field(#name, #get, #get_mut))
    }

    /// The route to a field in sight, which ends at the field's own type.
    pub fn field(self, member: &Member, wire: &Wire, is_mutable: bool) -> TokenStream {
        let (begin, step) = (self.begin(), Self::member(member, wire, self.variant, is_mutable));
        let inspect = matches!(wire, Wire::Flattened | Wire::FlattenedByFunction).then(inspect);
        let path = chain(&begin, &quote!(#step #inspect));
        quote!(#path.route())
    }

    /// A `Path` along `steps`, which is marked after `mark` of them.
    pub fn path(self, steps: &[Step], access: Access, mark: usize) -> TokenStream {
        chain(&self.begin(), &self.calls(steps, access, mark, &TokenStream::new()).into_iter().collect())
    }

    /// The method calls for each of `steps`. `default` follows the last step of a gate's path.
    pub fn calls(self, steps: &[Step], access: Access, mark: usize, default: &TokenStream) -> Vec<TokenStream> {
        // Looking at a value costs as much as it has fields, so only what serde must be asked about is looked at.
        let wire = |index: usize| if let Some(Step::Field(_, wire)) = steps.get(index) { Some(wire) } else { None };
        let is_asked = |index| access != Access::Status && wire(index) == Some(&Wire::Unknown);
        // k8s-openapi's types tell their names without a value, and none is a newtype or flattened.
        let inspect = || if self.is_built_in { asking(&quote!(.inspect(__type.field_names()))) } else { inspect() };
        let is_looked_at = |index| !self.is_built_in && (is_asked(index) || wire(index) == Some(&Wire::Flattened));
        let calls = |(index, step): (usize, &Step)| {
            let mut chain = TokenStream::from_iter((index == 0 && is_asked(0)).then(inspect));
            let (span, is_last) = (located(step.span()), index + 1 == steps.len());
            let is_gated = access == Access::Gate;
            let taped = is_gated.then(|| asking(&quote!(.taped(__type.taper()))));
            let gated = asking(&quote_spanned!(span=> .gated(__type.taper(), __type.cloner())));
            let (get, get_mut) = (
                quote_spanned!(span=> |__it| __rt::some(&__it.0)),
                quote_spanned!(span=> |__it| __rt::some(&mut __it.0)),
            );
            let open = match is_gated {
                _ if self.is_built_in => TokenStream::new(),
                true => asking(&quote_spanned!(span=> .then(__type.open_mut(__type.inspector(), #get, #get_mut)))),
                false => asking(&quote_spanned!(span=> .then(__type.open(__type.inspector(), #get)))),
            };
            chain.extend(match step {
                Step::Field(member, wire) => {
                    let is_mutable = matches!(access, Access::Gate | Access::Status);
                    let member = Self::member(member, wire, self.variant.filter(|_| index == 0), is_mutable);
                    let gated = (is_gated && is_last).then(|| quote!(#gated #default));
                    quote!(#member #gated)
                }
                // An entry is in use whatever its value, so the route ends before that is unwrapped.
                Step::Key(key, _) if is_gated && is_last => {
                    return quote_spanned!(span=> #chain #open .entry(#key).gated_entry());
                }
                Step::Key(key, _) => quote_spanned!(span=> #open .entry(#key) #taped),
                Step::Each(_) if access == Access::Key && index == mark => {
                    quote_spanned!(span=> #open .keyed().mark().each())
                }
                Step::Each(_) if is_gated && is_last => {
                    quote_spanned!(span=> #open .each().itself() #gated)
                }
                Step::Each(_) => quote_spanned!(span=> #open .each() #taped),
            });
            // Twice, for `Option<Box<T>>` and `Box<Option<T>>`.
            chain.extend(match access {
                Access::Read | Access::Key => quote!(.peel().peel()),
                Access::Gate => quote!(.peel() #taped .peel() #taped),
                Access::Status if is_last => TokenStream::new(),
                Access::Status => quote_spanned!(span=> .fill()),
            });
            chain.extend((is_looked_at(index) || is_asked(index + 1)).then(inspect));
            chain.extend((access == Access::Read && index + 1 == mark).then(|| quote!(.mark())));
            chain
        };
        steps.iter().enumerate().map(calls).collect()
    }
}

/// Ends a `Path` as a reference to an operand.
pub fn operand(path: &TokenStream, is_key: bool) -> TokenStream {
    let equality = equality(&quote!(__type), 3);
    let taper = is_key.then(|| quote!(.or_by(__type.taper())));
    let operand = chain(path, &asking(&quote!(.operand(#equality #taper, __type.content()))));
    quote!(&#operand)
}
