package httpd

import (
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
	Internal     = Exception{http.StatusInternalServerError, "javax.ws.rs.WebApplicationException"}
)

const jsonType, xmlType = "application/json; charset=utf-8", "application/xml; charset=utf-8"

// A Document is the body of a REST reply.
type Document struct {
	Root   string
	Fields Fields
	// Bare says that the JSON is the root's object alone, without its name around it.
	Bare bool
}

// Send replies in XML if the request prefers it, and otherwise in JSON.
func (d Document) Send(w http.ResponseWriter, r *http.Request, status int) {
	e := &encoder{to: w}
	if PrefersXML(r) {
		begin(w, xmlType, status)
		e.add(`<?xml version="1.0" encoding="UTF-8" standalone="yes"?>`)
		e.xmlElement(d.Root, d.Fields)
	} else {
		begin(w, jsonType, status)
		if !d.Bare {
			d.Fields = Fields{d.Root, d.Fields}
		}
		e.jsonObject(d.Fields)
	}
	e.flush() // a client that has left needs no answer
}

// Reply sends a document with the status 200.
func Reply(w http.ResponseWriter, r *http.Request, root string, fields Fields) {
	Document{Root: root, Fields: fields}.Send(w, r, http.StatusOK)
}

// Error replies with stock's RemoteException body.
func Error(w http.ResponseWriter, r *http.Request, e Exception, message string) {
	name := e.Class[strings.LastIndexByte(e.Class, '.')+1:]
	Document{Root: "RemoteException", Fields: Fields{"exception", name, "message", message, "javaClassName", e.Class}}.Send(w, r, e.Status)
}

// JSON replies 200 with body, which must be of types that JSON can hold.
func JSON(w http.ResponseWriter, body any) {
	data := mustMarshal(body)
	begin(w, jsonType, http.StatusOK)
	_, _ = w.Write(data) // a client that has left needs no answer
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

// PrefersXML reports whether the Accept header ranks XML above JSON.
func PrefersXML(r *http.Request) bool {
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
