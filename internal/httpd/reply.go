package httpd

import (
	"encoding/json"
	"net/http"
	"strings"
)

// An Exception is a kind of failure, as stock's REST services report it.
type Exception struct {
	Status int
	Class  string
}

// The failures that stock's services share.
var (
	BadRequest = Exception{http.StatusBadRequest, "org.apache.hadoop.yarn.webapp.BadRequestException"}
	Forbidden  = Exception{http.StatusForbidden, "org.apache.hadoop.yarn.webapp.ForbiddenException"}
	NotFound   = Exception{http.StatusNotFound, "org.apache.hadoop.yarn.webapp.NotFoundException"}
	Internal   = Exception{http.StatusInternalServerError, "javax.ws.rs.WebApplicationException"}
)

// JSON replies 200 with body.
func JSON(w http.ResponseWriter, body any) { reply(w, http.StatusOK, body) }

// Error replies with stock's RemoteException body.
func Error(w http.ResponseWriter, e Exception, message string) {
	reply(w, e.Status, map[string]map[string]string{"RemoteException": {
		"exception":     e.Class[strings.LastIndexByte(e.Class, '.')+1:],
		"javaClassName": e.Class,
		"message":       message,
	}})
}

func reply(w http.ResponseWriter, status int, body any) {
	data, err := json.Marshal(body)
	if err != nil {
		Error(w, Internal, err.Error())
		return
	}
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.Header().Set("Cache-Control", "no-cache")
	w.WriteHeader(status)
	_, _ = w.Write(data) // a client that has left needs no answer
}
