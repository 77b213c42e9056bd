package devregistry

import (
	"net/http"
	"slices"
	"strings"
)

func listSubjects(c *catalog, r *http.Request) ([]string, error) {
	deletedOnly, prefix := flag(r, "deletedOnly"), subjectPrefix(r)
	return page(r, slices.DeleteFunc(c.subjectNames(deletedOnly || flag(r, "deleted")), func(subject string) bool {
		_, noneLive := c.versions(subject, false)
		return !strings.HasPrefix(subject, prefix) || deletedOnly && noneLive == nil
	})), nil
}

func listVersions(c *catalog, r *http.Request) ([]int, error) {
	deletedOnly := flag(r, "deletedOnly")
	versions, err := c.versions(r.PathValue("subject"), deletedOnly || flag(r, "deleted"))
	versions = slices.DeleteFunc(versions, func(v version) bool { return deletedOnly && !v.Deleted })
	return page(r, numbersOf(versions)), err
}

func namedVersion(c *catalog, r *http.Request) (subjectVersion, error) {
	number, err := versionNumber(r)
	if err != nil {
		return subjectVersion{}, err
	}
	// As in Confluent's registry, the latest version is never a deleted one.
	v, err := c.version(r.PathValue("subject"), number, flag(r, "deleted") && number != latest)
	return subjectVersion{r.PathValue("subject"), v}, err
}

func getVersion(c *catalog, r *http.Request) (schemaReply, error) {
	u, err := namedVersion(c, r)
	if err != nil {
		return schemaReply{}, err
	}
	return c.reply(r, u)
}

func getVersionByMetadata(c *catalog, r *http.Request) (schemaReply, error) {
	versions, err := c.versions(r.PathValue("subject"), flag(r, "deleted"))
	if err != nil {
		return schemaReply{}, err
	}
	for _, v := range slices.Backward(versions) {
		if c.Schemas[v.ID].hasProperties(r.URL.Query()["key"], r.URL.Query()["value"]) {
			return c.reply(r, subjectVersion{r.PathValue("subject"), v})
		}
	}
	return schemaReply{}, refuse(codeSchemaNotFound, "Schema not found")
}

func listReferrers(c *catalog, r *http.Request) ([]int, error) {
	u, err := namedVersion(c, r)
	if err != nil {
		return nil, err
	}
	var ids []int
	for _, referrer := range c.referrers(u.Subject, u.Number, false) {
		ids = append(ids, referrer.ID)
	}
	slices.Sort(ids)
	return page(r, slices.Compact(ids)), nil
}

type schemaRequest struct {
	content
	ID int `json:"id"`
}

func readSchemaRequest(r *http.Request) (schemaRequest, error) {
	body, err := readBody(r)
	if err != nil {
		return schemaRequest{}, err
	}
	return decode[schemaRequest](body)
}

func lookUpSchema(c *catalog, r *http.Request) (schemaReply, error) {
	subject, withDeleted := r.PathValue("subject"), flag(r, "deleted")
	request, err := readSchemaRequest(r)
	if err != nil {
		return schemaReply{}, err
	}
	if _, err := c.versions(subject, withDeleted); err != nil {
		return schemaReply{}, err
	}
	candidate, err := c.prepareWith(request.content, true)
	if err != nil {
		return schemaReply{}, err
	}
	v, err := c.lookUp(subject, candidate, withDeleted)
	if err != nil {
		return schemaReply{}, err
	}
	return c.reply(r, subjectVersion{subject, v})
}

func (s *Server) postVersion(r *http.Request) (schemaReply, error) {
	request, err := readSchemaRequest(r)
	if err != nil {
		return schemaReply{}, err
	}
	if request.ID > 0 {
		return schemaReply{}, refuse(codeNotPermitted, "the embedded registry has no import mode: it chooses ids itself")
	}
	v, err := s.register(r.PathValue("subject"), request.content, true)
	if err != nil {
		return schemaReply{}, err
	}
	return s.store.read().reply(r, subjectVersion{r.PathValue("subject"), v})
}

func (s *Server) deleteSubject(r *http.Request) (numbers []int, err error) {
	subject := r.PathValue("subject")
	err = s.change(subject, func(next *catalog) (_ bool, err error) {
		numbers, err = next.deleteSubject(subject, flag(r, "permanent"))
		return true, err
	})
	return numbers, err
}

func (s *Server) deleteVersion(r *http.Request) (int, error) {
	subject := r.PathValue("subject")
	number, err := versionNumber(r)
	if err != nil {
		return 0, err
	}
	err = s.change(subject, func(next *catalog) (_ bool, err error) {
		number, err = next.deleteVersion(subject, number, flag(r, "permanent"))
		return true, err
	})
	return number, err
}
