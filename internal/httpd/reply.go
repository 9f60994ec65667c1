package httpd

import (
	"bytes"
	"encoding/json"
	"mime"
	"net/http"
	"strconv"
	"strings"
)

// An Exception is a kind of failure, as stock's REST services report it.
type Exception struct {
	Status int
	Class  string
}

// The failures that stock's services share.
var (
	BadRequest   = Exception{http.StatusBadRequest, "org.apache.hadoop.yarn.webapp.BadRequestException"}
	Unauthorized = Exception{http.StatusUnauthorized, "org.apache.hadoop.security.authorize.AuthorizationException"}
	Forbidden    = Exception{http.StatusForbidden, "org.apache.hadoop.yarn.webapp.ForbiddenException"}
	NotFound     = Exception{http.StatusNotFound, "org.apache.hadoop.yarn.webapp.NotFoundException"}
	BadArgument  = Exception{http.StatusBadRequest, "java.lang.IllegalArgumentException"}
	Internal     = Exception{http.StatusInternalServerError, "javax.ws.rs.WebApplicationException"}
)

const jsonType, xmlType = "application/json; charset=utf-8", "application/xml; charset=utf-8"

// A Document is the body of a REST reply.
type Document struct {
	Root   string
	Fields Fields
	Style  Style
}

// A Style is one of the three ways in which stock turns an XML document into JSON, depending on the call.
type Style uint8

// The styles.
const (
	// Wrapped has the root's name around its object.
	Wrapped Style = iota
	// Bare has the root's object alone.
	Bare
	// Mapped is bare too. Every scalar is a string, a list of one is just its
	// item, and an empty object is null. It goes over a list more than once.
	Mapped
)

// Send replies in XML if the request prefers it, and otherwise in JSON.
func (d Document) Send(w http.ResponseWriter, r *http.Request, status int) {
	d.SendAs(w, prefersXML(r), status)
}

// SendAs replies in XML or in JSON.
func (d Document) SendAs(w http.ResponseWriter, asXML bool, status int) {
	e := &encoder{to: w, mapped: d.Style == Mapped && !asXML}
	if asXML {
		begin(w, xmlType, status)
		e.add(`<?xml version="1.0" encoding="UTF-8" standalone="yes"?>`)
		e.xmlElement(d.Root, d.Fields)
	} else {
		begin(w, jsonType, status)
		if d.Style == Wrapped {
			d.Fields = Fields{d.Root, d.Fields}
		}
		e.jsonObject(d.Fields)
	}
	e.flush() // a client that has left needs no answer
}

// Marshal returns an object's JSON.
func Marshal(fields Fields) []byte {
	var text bytes.Buffer
	e := &encoder{to: &text}
	e.jsonObject(fields)
	e.flush()
	return text.Bytes()
}

// Error replies with stock's RemoteException body.
func Error(w http.ResponseWriter, r *http.Request, e Exception, message string) {
	name := e.Class[strings.LastIndexByte(e.Class, '.')+1:]
	Document{Root: "RemoteException", Fields: Fields{"exception", name, "message", message, "javaClassName", e.Class}}.Send(w, r, e.Status)
}

func mustMarshal(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}

func begin(w http.ResponseWriter, contentType string, status int) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Cache-Control", "no-cache")
	w.WriteHeader(status)
}

// prefersXML reports whether the Accept header ranks XML above JSON.
func prefersXML(r *http.Request) bool {
	quality := map[string]float64{}
	for choice := range strings.SplitSeq(r.Header.Get("Accept"), ",") {
		kind, params, _ := mime.ParseMediaType(choice)
		q, err := strconv.ParseFloat(params["q"], 64)
		if err != nil {
			q = 1
		}
		quality[kind] = q
	}
	return quality["application/xml"] > quality["application/json"] && quality["application/xml"] >= quality["*/*"]
}
