// The Go side of the benchmark. It reads one job a line, runs it with structured-merge-diff, and answers with the
// result and the CPU time that it took.
package main

import (
	"bytes"
	"encoding/json"
	"io"
	"log"
	"os"
	"syscall"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v4/merge"
	"sigs.k8s.io/structured-merge-diff/v4/typed"
)

type object = map[string]interface{}

type entry struct {
	Manager    string          `json:"manager"`
	Operation  string          `json:"operation"`
	APIVersion string          `json:"apiVersion"`
	Fields     json.RawMessage `json:"fieldsV1"`
}

type job struct {
	Schema     openAPI
	Live       object
	Entries    []entry
	Manager    string
	Operation  string
	Sent       object
	Iterations int
}

type answer struct {
	Object  interface{}                `json:"object"`
	Owners  map[string]json.RawMessage `json:"owners"`
	Seconds float64                    `json:"seconds"`
}

type openAPI struct {
	Type                 string
	Properties           map[string]openAPI
	AdditionalProperties *openAPI
	Items                *openAPI
	MapType              string   `json:"x-kubernetes-map-type"`
	ListType             string   `json:"x-kubernetes-list-type"`
	ListKeys             []string `json:"x-kubernetes-list-map-keys"`
}

// translate writes a type in the library's own schema language.
func (s openAPI) translate() object {
	switch s.Type {
	case "object":
		fields := []object{}
		for name, property := range s.Properties {
			fields = append(fields, object{"name": name, "type": property.translate()})
		}
		result := object{"fields": fields}
		if s.AdditionalProperties != nil {
			result["elementType"] = s.AdditionalProperties.translate()
		}
		if s.MapType == "atomic" {
			result["elementRelationship"] = "atomic"
		}
		return object{"map": result}
	case "array":
		result := object{"elementType": s.Items.translate(), "elementRelationship": "associative"}
		if s.ListType == "atomic" {
			result["elementRelationship"] = "atomic"
		} else if s.ListType == "map" {
			result["keys"] = s.ListKeys
		}
		return object{"list": result}
	case "number":
		return object{"scalar": "numeric"}
	default:
		return object{"scalar": s.Type}
	}
}

// sameShape converts between versions that differ only in name.
type sameShape struct{}

func (sameShape) Convert(value *typed.TypedValue, _ fieldpath.APIVersion) (*typed.TypedValue, error) {
	return value, nil
}

func (sameShape) IsMissingVersionError(error) bool { return false }

// An API server takes these out of the writer's set, as the Rust side does.
var neverOwned = fieldpath.NewSet(
	fieldpath.MakePathOrDie("apiVersion"),
	fieldpath.MakePathOrDie("kind"),
	fieldpath.MakePathOrDie("metadata"),
	fieldpath.MakePathOrDie("metadata", "name"),
	fieldpath.MakePathOrDie("metadata", "namespace"),
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func cpuSeconds() float64 {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}

// write is the timed part. It starts from decoded values, and ends before any encoding.
func (j *job) write(root typed.ParseableType, owners fieldpath.ManagedFields) (*typed.TypedValue, fieldpath.ManagedFields) {
	updater := merge.Updater{Converter: sameShape{}}
	version := fieldpath.APIVersion(j.Sent["apiVersion"].(string))
	live, sent := must(root.FromUnstructured(j.Live)), must(root.FromUnstructured(j.Sent))
	var result *typed.TypedValue
	var err error
	if j.Operation == "Apply" {
		result, owners, err = updater.Apply(live, sent, version, owners, j.Manager, false)
	} else {
		result, owners, err = updater.Update(live, sent, version, owners, j.Manager)
	}
	check(err)
	if result == nil {
		result = live
	}
	own := owners[j.Manager]
	owners[j.Manager] = fieldpath.NewVersionedSet(own.Set().Difference(neverOwned), version, own.Applied())
	return result, owners
}

func (j *job) run() answer {
	definition := j.Schema.translate()
	definition["name"] = "root"
	root := must(typed.NewParser(typed.YAMLObject(must(json.Marshal(object{"types": []object{definition}}))))).Type("root")
	before := fieldpath.ManagedFields{}
	for _, e := range j.Entries {
		set := fieldpath.NewSet()
		check(set.FromJSON(bytes.NewReader(e.Fields)))
		before[e.Manager] = fieldpath.NewVersionedSet(set, fieldpath.APIVersion(e.APIVersion), e.Operation == "Apply")
	}

	// This first write also builds the schema's indexes.
	result, after := j.write(root, before)
	start := cpuSeconds()
	for i := 0; i < j.Iterations; i++ {
		j.write(root, before)
	}
	seconds := cpuSeconds() - start

	owners := map[string]json.RawMessage{}
	for manager, owned := range after {
		owners[manager] = must(owned.Set().ToJSON())
	}
	return answer{result.AsValue().Unstructured(), owners, seconds}
}

func main() {
	jobs, answers := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var next job
		err := jobs.Decode(&next)
		if err == io.EOF {
			return
		}
		check(err)
		check(answers.Encode(next.run()))
	}
}
