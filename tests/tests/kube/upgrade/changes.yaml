# Changes to the schema of the field `spec.a`. `both` is what the two schemas share. `finds` is the check and the rest of
# the field's path. `shows` says what a server does with the finding's object: `refused` or `changed`.
apiVersion: test/v1
kind: Changes
changes:
  # Each of crdify's checks of a property. It also reports those that stand here with no finding.
  - {about: a type changes, old: {type: string}, new: {type: integer}, finds: type, shows: refused}
  - {about: a type widens, old: {type: integer}, new: {type: number}, finds: type}
  - {about: a description changes, both: {type: string}, old: {description: a}, new: {description: b, title: c}}
  - {about: a default is added, both: {type: integer}, new: {default: 1}, finds: default}
  - {about: a default changes, both: {type: integer}, old: {default: 1}, new: {default: 2}, finds: default}
  - {about: a default is removed, both: {type: integer}, old: {default: 1}, finds: default}
  - {about: an enum is added, both: {type: string}, new: {enum: [a]}, finds: enum, shows: refused}
  - {about: an enum loses a value, both: {type: string}, old: {enum: [a, b]}, new: {enum: [a]}, finds: enum, shows: refused}
  - {about: an enum gains a value, both: {type: string}, old: {enum: [a, b]}, new: {enum: [c, b, a]}}
  - {about: a maximum is added, both: {type: integer}, new: {maximum: 9}, finds: maximum, shows: refused}
  - {about: a maximum falls, both: {type: number}, old: {maximum: 1.5}, new: {maximum: 1.25}, finds: maximum, shows: refused}
  - {about: a minimum is added, both: {type: integer}, new: {minimum: 0}, finds: minimum, shows: refused}
  - {about: a minimum rises, both: {type: integer}, old: {minimum: 1}, new: {minimum: 2}, finds: minimum, shows: refused}
  - {about: a maxLength is added, both: {type: string}, new: {maxLength: 3}, finds: maxLength, shows: refused}
  - {about: a maxLength falls, both: {type: string, pattern: '^x[0-9]+$'}, old: {maxLength: 9}, new: {maxLength: 8}, finds: maxLength, shows: refused}
  - {about: a minLength is added, both: {type: string}, new: {minLength: 1}, finds: minLength, shows: refused}
  - {about: a minLength rises, both: {type: string}, old: {minLength: 2}, new: {minLength: 3}, finds: minLength, shows: refused}
  - {about: a maxItems is added, both: {type: array, items: {type: string}}, new: {maxItems: 2}, finds: maxItems, shows: refused}
  - {about: a maxItems falls, both: {type: array, items: {type: string}, x-kubernetes-list-type: set}, old: {maxItems: 4}, new: {maxItems: 3}, finds: maxItems, shows: refused}
  - {about: a minItems is added, both: {type: array, items: {type: string}}, new: {minItems: 1}, finds: minItems, shows: refused}
  - {about: a minItems rises, both: {type: array, items: {type: string}}, old: {minItems: 1}, new: {minItems: 2}, finds: minItems, shows: refused}
  - {about: a maxProperties is added, both: {type: object, additionalProperties: {type: string}}, new: {maxProperties: 2}, finds: maxProperties, shows: refused}
  - {about: a maxProperties falls, both: {type: object, additionalProperties: {type: string}}, old: {maxProperties: 3}, new: {maxProperties: 2}, finds: maxProperties, shows: refused}
  - {about: a minProperties is added, both: {type: object, properties: {b: {type: string}}}, new: {minProperties: 1}, finds: minProperties, shows: refused}
  - {about: a minProperties rises, both: {type: object, additionalProperties: {type: string}}, old: {minProperties: 1}, new: {minProperties: 2}, finds: minProperties, shows: refused}
  - {about: a field becomes required, both: {type: object, properties: {b: {type: string}}}, new: {required: [b]}, finds: required .b, shows: refused}
  - {about: a required field is added, both: {type: object}, new: {required: [b], properties: {b: {type: string}}}, finds: required .b, shows: refused}
  - {about: a field is removed, both: {type: object}, old: {properties: {b: {type: string}}}, finds: removed-field .b, shows: changed}
  - {about: a pattern is added, both: {type: string}, new: {pattern: '^a'}, finds: pattern, shows: refused}
  - {about: a pattern narrows, both: {type: string}, old: {pattern: '^\d+(ms|s|m)$'}, new: {pattern: '^\d{1,5}(ms|s|m)$'}, finds: pattern, shows: refused}
  - {about: a pattern is removed, both: {type: string}, old: {pattern: '^a'}}
  - {about: null is allowed, both: {type: string}, new: {nullable: true}}
  - {about: null is no longer allowed, both: {type: string}, old: {nullable: true}, finds: nullable, shows: changed}

  - {about: a bound becomes exclusive, both: {type: number, maximum: 1}, new: {exclusiveMaximum: true}, finds: maximum, shows: refused}
  - {about: a factor grows, both: {type: integer}, old: {multipleOf: 2}, new: {multipleOf: 4}, finds: multipleOf, shows: refused}
  - {about: a format is added, both: {type: string}, new: {format: date-time}, finds: format, shows: refused}
  - {about: an integer narrows, both: {type: integer}, old: {format: int64}, new: {format: int32}, finds: format}
  - {about: a pattern is anchored, both: {type: string}, old: {pattern: '[a-z]+'}, new: {pattern: '^[a-z]+$'}, finds: pattern, shows: refused}
  - {about: a pattern keeps to ASCII, both: {type: string}, old: {pattern: '^\pL$'}, new: {pattern: '^\w$'}, finds: pattern, shows: refused}
  - {about: a list becomes a set, both: {type: array, items: {type: string}}, new: {x-kubernetes-list-type: set}, finds: list-type, shows: refused}
  - about: a list gets another key
    both: {type: array, x-kubernetes-list-type: map, items: {type: object, required: [b, c], properties: {b: {type: string}, c: {type: string}}}}
    old: {x-kubernetes-list-map-keys: [b]}
    new: {x-kubernetes-list-map-keys: [b, c]}
    finds: list-type
  - {about: a map becomes atomic, both: {type: object}, new: {x-kubernetes-map-type: atomic}, finds: map-type}
  - {about: unknown fields are pruned, both: {type: object}, old: {x-kubernetes-preserve-unknown-fields: true}, finds: pruning, shows: changed}
  - {about: a map becomes a struct, both: {type: object}, old: {additionalProperties: {type: string}}, new: {properties: {b: {type: string}}}, finds: pruning, shows: changed}
  - {about: an unknown field gets a type, both: {type: object, x-kubernetes-preserve-unknown-fields: true}, new: {properties: {b: {type: integer}}}, finds: type .b, shows: refused}
  - {about: an object becomes a resource, both: {type: object, x-kubernetes-preserve-unknown-fields: true}, new: {x-kubernetes-embedded-resource: true}, finds: embedded-resource, shows: refused}
  - {about: items narrow, both: {type: array}, old: {items: {type: integer}}, new: {items: {type: integer, maximum: 1}}, finds: 'maximum [..]', shows: refused}
  - about: a field narrows beside one that is hard to make up
    both:
      type: object
      required: [id, count]
      x-kubernetes-validations: [{rule: has(self.c) || has(self.d)}]
    old: {properties: {b: {type: integer}, c: {type: string}, d: {type: string}, id: &id {type: string, pattern: '^v\d\.\d$'}, count: &count {type: integer, minimum: 30}}}
    new: {properties: {b: {type: integer, maximum: 1}, c: {type: string}, d: {type: string}, id: *id, count: *count}}
    finds: maximum .b
    shows: refused
  - about: a variant is no longer allowed
    both: {type: object, properties: {b: {type: string}, c: {type: string}}}
    old: {oneOf: [{required: [b]}, {required: [c]}]}
    new: {oneOf: [{required: [b]}]}
    finds: oneOf
    shows: refused
  - about: a rule is added
    both: {type: object, properties: {low: {type: integer}, high: {type: integer}}}
    new: {x-kubernetes-validations: [{rule: '!has(self.low) || !has(self.high) || self.low <= self.high'}]}
    finds: rule
    shows: refused
  - about: a rule changes
    both: {type: integer}
    old: {x-kubernetes-validations: [{rule: self >= 0, message: too low}]}
    new: {x-kubernetes-validations: [{rule: self > 0, message: too low}]}
    finds: rule
    shows: refused
  - {about: a field becomes immutable, both: {type: string}, new: {x-kubernetes-validations: [{rule: self == oldSelf}]}, finds: rule, shows: refused}
  - {about: a space in a rule's text changes, both: {type: string}, old: {x-kubernetes-validations: [{rule: self != 'a b'}]}, new: {x-kubernetes-validations: [{rule: self != 'ab'}]}, finds: rule, shows: refused}
  - about: a rule refuses one text beside another field
    both: {type: array, maxItems: 8, items: {type: object, required: [b], properties: {b: {type: string, maxLength: 9}, c: {type: object}}}}
    new: {x-kubernetes-validations: [{rule: "self.all(x, x.b in ['HTTP', 'TCP'] ? !has(x.c) : true)"}]}
    finds: rule
    shows: refused

  - {about: bounds loosen, both: {type: integer}, old: {minimum: 1, maximum: 5, multipleOf: 4}, new: {minimum: 0, multipleOf: 2}}
  - {about: a bound is respelt, both: {type: integer}, old: {minimum: 1}, new: {minimum: 0, exclusiveMinimum: true}}
  - {about: a default is respelt, both: {type: number}, old: {default: 1}, new: {default: 1.0}}
  - {about: sizes that say nothing, both: {type: array, items: {type: string}}, new: {minItems: 0, x-kubernetes-list-type: atomic}}
  - {about: a pattern widens, both: {type: string}, old: {pattern: '^[0-9]+(s|m)$'}, new: {pattern: '^(\d+(\.\d+)?(ms|s|m|h))+$'}}
  - {about: lengths that the pattern implied, both: {type: string, pattern: '^[a-z]{1,63}$'}, new: {minLength: 1, maxLength: 63}}
  - {about: limits that every choice meets, both: {type: string}, old: {enum: [up, down]}, new: {enum: [down, up], maxLength: 4, pattern: '^[a-z]+$'}}
  - {about: a format that no server knows, both: {type: string}, new: {format: quantity}}
  - {about: a format widens, both: {type: string}, old: {format: uuid4}, new: {format: uuid}}
  - {about: an integer widens, both: {type: integer, minimum: 0}, old: {format: uint32}, new: {format: int64}}
  - {about: an optional field with required ones is added, both: {type: object}, new: {properties: {b: {type: object, required: [c], properties: {c: {type: string}}, x-kubernetes-validations: [{rule: self.c != ''}]}}}}
  - {about: a required field with a default is added, both: {type: object}, new: {required: [b], properties: {b: {type: integer, default: 1}}}}
  - {about: a required field becomes optional with a default, both: {type: object}, old: {required: [b], properties: {b: {type: integer}}}, new: {properties: {b: {type: integer, default: 1}}}}
  - {about: a field is kept as an unknown one, both: {type: object}, old: {properties: {b: {type: string, maxLength: 3}}}, new: {x-kubernetes-preserve-unknown-fields: true}}
  - about: a variant is added
    both: {type: object}
    old: {properties: {b: {type: string}, c: {type: string}}, oneOf: [{required: [b]}, {required: [c]}]}
    new: {properties: {b: {type: string}, c: {type: string}, d: {type: string}}, oneOf: [{required: [d]}, {required: [c]}, {required: [b]}]}
  - about: rules are reordered, reworded and removed
    both: {type: string}
    old: {x-kubernetes-validations: [{rule: self != 'a'}, {rule: self != 'b', message: b}, {rule: self != 'c'}]}
    new: {x-kubernetes-validations: [{rule: 'self!="b"', message: not b}, {rule: self != 'a'}]}
  - {about: an enum leaves its allOf, both: {type: string}, old: {allOf: [{enum: [r, rw]}, {enum: [r, rw]}]}, new: {enum: [r, rw]}}
  - about: rules that speak only of a new field are added
    both: {type: object}
    old: {properties: {b: {type: string}}}
    new:
      properties: {b: {type: string}, c: {type: string}}
      x-kubernetes-validations:
        - {rule: "self.b == 'x' || !has(self.c)"}
        - {rule: '!(has(self.b) && has(self.c))'}
        - {rule: 'has(self.c) ? has(self.b) : true'}
        - {rule: 'has(self.c) == has(oldSelf.c) && (!has(self.c) || self.c == oldSelf.c)'}
  - about: a rule asks for a new field
    both: {type: object}
    old: {properties: {b: {type: string}}}
    new: {properties: {b: {type: string}, c: {type: string}}, x-kubernetes-validations: [{rule: '!has(self.b) || has(self.c)'}]}
    finds: rule
    shows: refused
  - about: a rule speaks of a new field that has a default
    both: {type: object}
    old: {properties: {b: {type: string}}}
    new: {properties: {b: {type: string}, c: {type: string, default: x}}, x-kubernetes-validations: [{rule: '!has(self.c) || has(self.b)'}]}
    finds: rule
    shows: refused
  - about: a rule on a list's items is added
    both: {type: array, maxItems: 8, items: {type: object, properties: {b: {type: boolean}, c: {type: boolean}}}}
    new: {x-kubernetes-validations: [{rule: 'self.all(x, !has(x.b) || x.b)'}]}
    finds: rule
    shows: refused
