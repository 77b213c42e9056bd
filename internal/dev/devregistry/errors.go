package devregistry

import (
	"errors"
	"fmt"
	"net/http"
)

// Confluent's error codes. The first three digits are the HTTP status.
const (
	codeSubjectNotFound       = 40401
	codeVersionNotFound       = 40402
	codeSchemaNotFound        = 40403
	codeSubjectSoftDeleted    = 40404
	codeSubjectNotSoftDeleted = 40405
	codeVersionSoftDeleted    = 40406
	codeVersionNotSoftDeleted = 40407
	codeNoSubjectLevel        = 40408
	codeNoSubjectMode         = 40409
	codeInvalidSchema         = 42201
	codeInvalidVersion        = 42202
	codeInvalidLevel          = 42203
	codeInvalidMode           = 42204
	codeNotPermitted          = 42205
	codeStillReferenced       = 42206
	codeInvalidSubject        = 42208
	codeStoreFailed           = 50001
)

// refusal is an error as the registry's API sends it. Its code is one of
// Confluent's, or a bare HTTP status.
type refusal struct {
	Code    int    `json:"error_code"`
	Message string `json:"message"`
}

func refuse(code int, format string, args ...any) error {
	return &refusal{Code: code, Message: fmt.Sprintf(format, args...)}
}

func refusalOf(err error) *refusal {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused
	}
	if _, ok := errors.AsType[*IncompatibleError](err); ok {
		return &refusal{Code: http.StatusConflict, Message: err.Error()}
	}
	return &refusal{Code: http.StatusInternalServerError, Message: err.Error()}
}

func (r *refusal) Error() string { return r.Message }

func (r *refusal) status() int {
	if r.Code < 1000 {
		return r.Code
	}
	return r.Code / 100
}
