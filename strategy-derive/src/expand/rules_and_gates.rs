//! The methods of a model that show its rules and its gates.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;

use super::located;
use super::model::{Model, option};
use super::prefixes::Prefixes;
use super::route::{Access, operand};
use crate::{
    ast::{Body, Field},
    attr::Gated,
    keyword::RuleForm,
    path::Path,
    rule::Rule,
    serde,
};

impl Model<'_> {
    pub fn rules(&self) -> Option<TokenStream> {
        self.show_by_body(quote!(rules), quote!(ShowRule), |prefixes, body| {
            body.tags.rules.iter().map(|it| rule(prefixes, it)).collect()
        })
    }

    pub fn gates(&self) -> Option<TokenStream> {
        self.show_by_body(quote!(gates), quote!(ShowGate), |prefixes, body| {
            body.tags.gates.iter().map(|it| self.gate(prefixes, body, it)).collect()
        })
    }

    /// A method of the model that makes the calls for the body that it is asked for, if any body has some.
    fn show_by_body(
        &self,
        method: TokenStream,
        show: TokenStream,
        calls: impl Fn(&mut Prefixes, &Body) -> TokenStream,
    ) -> Option<TokenStream> {
        let variants = [None].into_iter().chain(self.variants.iter().map(|variant| Some(&variant.syntax.ident)));
        let arms = self.bodies().zip(variants).enumerate().filter_map(|(index, (body, variant))| {
            let mut prefixes = Prefixes::new(self.start(variant));
            let calls = calls(&mut prefixes, body);
            (!calls.is_empty()).then(|| quote!(if __body == #index { #prefixes #calls }))
        });
        let arms: TokenStream = arms.collect();
        let signature = quote!(fn #method(__body: ::core::primitive::usize, __show: __rt::#show<'_, Self::Subject>));
        (!arms.is_empty()).then(|| quote!(#signature { #arms }))
    }

    fn gate(&self, prefixes: &mut Prefixes, body: &Body, Gated { gate, attribute, path }: &Gated) -> TokenStream {
        let start = prefixes.start;
        let default = match body.fields.iter().find(|field| field.is_whole(path)) {
            None => {
                quote!(; let __parent = __path.parent_type(); let __path = __path.with_probed_default(__parent.codec()))
            }
            Some(Field { attrs, member, .. }) => {
                let of_struct = |value| quote!(#value.map(|mut __all: Self| __rt::take(&mut __all.#member)));
                let value = match (serde::function(attrs, "default"), serde::function(self.attrs, "default")) {
                    (Some(function), _) => Some(quote!(__rt::some(#function()))),
                    _ if serde::has_any(attrs, &["default"]) || start.variant.is_some() => None,
                    (_, Some(function)) => Some(of_struct(quote!(__rt::some(#function())))),
                    _ => serde::has_any(self.attrs, &["default"])
                        .then(|| of_struct(quote!(<__rt::Type<Self>>::NEW.default_value()))),
                };
                value.map(|value| quote!(.with_default(|| #value))).unwrap_or_default()
            }
        };
        let path = prefixes.split(start.calls(&path.steps, Access::Gate, 0, &default));
        let (gate, last) = (typed_gate(gate), &path.last);
        let path = path.join(&quote!(before_gated), quote!(&#last.route()));
        quote!(__show(#gate, #attribute, #path);)
    }
}

fn rule(prefixes: &mut Prefixes, rule: &Rule) -> TokenStream {
    let Rule { word, form, operands, constant, message } = rule;
    let names: Vec<_> = (0..operands.len()).map(|index| quote::format_ident!("__operand{index}")).collect();
    let (start, mark) = (prefixes.start, rule.shared_steps());
    let split = |path: &Path| prefixes.split(start.calls(&path.steps, Access::Read, mark, &TokenStream::new()));
    let paths: Vec<_> = operands.iter().map(split).collect();
    let types = names.iter().zip(operands).map(|(name, path)| {
        let name = syn::Ident::new(&name.to_string(), located(path.span()));
        quote_spanned!(located(path.span())=> #name.end_type())
    });
    let constant = constant.iter().map(|constant| {
        let (text, span) =
            (syn::LitStr::new(&constant.text, located(constant.tokens.span())), located(constant.tokens.span()));
        match constant.is_quantity {
            true => quote_spanned!(span=> __rt::tags::QuantityLiteral(#text)),
            false => quote_spanned!(span=> __rt::tags::NumberLiteral(#text)),
        }
    });
    let arguments = types.chain(constant).filter(|_| !matches!(form, RuleForm::Choice | RuleForm::Siblings));
    let operands =
        paths.iter().zip(&names).map(|(path, name)| path.join(&quote!(before_operand), operand(&quote!(#name), false)));
    let (lasts, message) = (paths.iter().map(|path| &path.last), option(message.as_ref()));
    quote!({
        #(let #names = #lasts;)*
        let __tag = __rt::tags::#word(#(#arguments),*);
        __show(__tag, &[#(#operands),*], #message);
    })
}

/// Each use of a gate is written alike, so that rustc reports a wrong one once.
pub fn typed_gate(gate: &impl ToTokens) -> TokenStream {
    quote!({ let __gate: __core::Gate = #gate; __gate })
}
