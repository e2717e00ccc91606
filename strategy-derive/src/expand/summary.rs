//! What is known about a type's tags at compile time, and the warnings and errors that follow from it.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;

use super::generics::{is_generic, replace_self};
use super::located;
use super::model::Model;
use super::rules_and_gates::typed_gate;
use crate::{
    ast::{Field, Variant},
    attr::Holding,
    keyword::RuleForm,
    path::name_of,
    serde::Representation,
};

impl Model<'_> {
    pub fn flags(&self) -> Vec<TokenStream> {
        let any = |test: &dyn Fn(&crate::attr::Tags) -> bool| self.bodies().any(|body| test(&body.tags));
        let rule = |test: fn(RuleForm) -> bool| any(&|tags| tags.rules.iter().any(|rule| test(rule.form)));
        let flags = [
            (any(&|tags| !tags.tracks.is_empty()), quote!(TRACKS)),
            (any(&|tags| !tags.ignores.is_empty()), quote!(IGNORES)),
            (any(&|tags| !tags.keys.is_empty()), quote!(KEYS)),
            (rule(|form| matches!(form, RuleForm::Unchanging | RuleForm::OnChange)), quote!(RULES_ON_CHANGES)),
            // A rule on changes bounds the length of a quantity, which is a rule on values.
            (rule(|form| form != RuleForm::Unchanging), quote!(RULES_ON_VALUES)),
        ];
        flags.into_iter().filter_map(|(is_set, flag)| is_set.then_some(flag)).collect()
    }

    pub fn summary(&self) -> TokenStream {
        let shares_place =
            |variant: &Variant| !matches!(Representation::of(self.attrs, variant.syntax), Representation::External);
        let flags = self.flags().into_iter().chain(self.variants.iter().any(shares_place).then(|| quote!(VARIES)));
        let own_gates = self.bodies().flat_map(|body| &body.tags.gates).map(|gated| typed_gate(&gated.gate));
        let gates = self.root.gates.iter().cloned().chain(own_gates);
        let links =
            self.bodies().flat_map(|body| body.fields.iter().filter(|it| it.is_linked()).map(move |it| (body, it)));
        let links = links.map(|(body, field)| {
            let (ty, is_adopted) = (&field.ty, field.holding == Holding::Part);
            let keys = || body.tags.keys.iter().filter_map(|key| key.fields.first()).filter(|path| field.starts(path));
            let has_inner_key = keys().any(|path| path.last_each() != Some(1));
            let error = format!(
                "the items of `{}::{}` have a rule on changes, such as `immutable`, and only a key can pair them with the \
                 stored ones; write `#[strategy(key(name))]` on that field, with the field that tells its items apart",
                self.name,
                name_of(&field.member)
            );
            let lacks_key = keys().next().is_none();
            quote!(.holding(__rt::Link {
                summary: <__rt::Held<#ty, __D>>::SUMMARY,
                is_linked: <__rt::Held<#ty>>::ROLE.is_linked(#is_adopted),
                unpaired: if #lacks_key && <__rt::Held<#ty>>::IS_IN_LIST { __rt::some(#error) } else { ::core::option::Option::None },
                has_inner_key: #has_inner_key,
            }))
        });
        quote!(__rt::Summary::new(0 #(| __rt::Summary::#flags)*).with_gates(&[#(#gates),*]) #(#links)*)
    }

    /// Tells at compile time of the tags that a field cuts off. In a generic field they show only at run time.
    pub fn checks(&self) -> TokenStream {
        let fields = self.bodies().flat_map(|body| &body.fields);
        let unsaid = fields
            .filter(|it| it.may_hold_part() && it.holding == Holding::Unsaid && !is_generic(&it.ty, self.generics));
        let check = |field: &Field| {
            let (ty, span) = (replace_self(field.ty.to_token_stream(), &self.implementor), field.ty.span());
            let is_tagged = |role| quote!(::core::matches!(<__rt::Held<#ty>>::ROLE, __rt::Role::#role) && <__rt::Held<#ty>>::SUMMARY.has_tags());
            let (embedded, part) =
                (warning(span, &quote!(EMBEDDED_TAGS), &is_tagged(quote!(Root))), is_tagged(quote!(Part)));
            let hidden = field.is_hidden().then(|| {
                let error = "this field is serialized in a way of its own, which may cut off the tags of the part in it; write \
                             `#[strategy(opaque)]` to leave them out, or `#[strategy(part)]` if its function writes the same fields";
                quote_spanned!(located(span)=> const _: () = ::core::assert!(!(#part), #error);)
            });
            quote!(#embedded #hidden)
        };
        unsaid.map(check).collect()
    }
}

/// A compiler warning if `condition` holds. Its span is the user's own, since a derive's output gets no such warning.
pub fn warning(span: Span, constant: &TokenStream, condition: &TokenStream) -> TokenStream {
    let constant = syn::Ident::new(&constant.to_string(), span);
    quote_spanned!(span=> const _: () = <__rt::Idle<{ #condition }>>::#constant;)
}
