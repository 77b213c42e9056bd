package devregistry

import "slices"

// deleteSubject returns the numbers of the versions that it deleted. As in
// Confluent's registry, a permanent deletion must follow a soft one.
func (c *catalog) deleteSubject(subject string, permanent bool) ([]int, error) {
	doomed, err := c.versions(subject, true)
	if err != nil {
		return nil, err
	}
	live, _ := c.versions(subject, false) // There may be none.
	switch {
	case permanent && len(live) > 0:
		return nil, refuse(codeSubjectNotSoftDeleted, "Subject '%s' was not deleted first before being permanently deleted", subject)
	case !permanent && len(live) == 0:
		return nil, refuse(codeSubjectSoftDeleted, "Subject '%s' was soft deleted. Set permanent=true to delete permanently", subject)
	case !permanent:
		doomed = live
	}
	numbers := numbersOf(doomed)
	// As in Confluent's registry, a subject that starts again has the default level.
	delete(c.Levels, subject)
	return numbers, c.remove(subject, numbers, permanent)
}

func (c *catalog) deleteVersion(subject string, number int, permanent bool) (int, error) {
	v, err := c.version(subject, number, permanent || number != latest)
	switch {
	case err != nil:
		return 0, err
	case permanent && !v.Deleted:
		return 0, refuse(codeVersionNotSoftDeleted, "Subject '%s' Version %d was not deleted first before being permanently deleted", subject, v.Number)
	case !permanent && v.Deleted:
		return 0, refuse(codeVersionSoftDeleted, "Subject '%s' Version %d was soft deleted. Set permanent=true to delete permanently", subject, v.Number)
	}
	return v.Number, c.remove(subject, []int{v.Number}, permanent)
}

func (c *catalog) remove(subject string, numbers []int, permanent bool) error {
	if err := c.checkWritable(subject); err != nil {
		return err
	}
	var kept []version
	for _, v := range c.Subjects[subject] {
		doomed := slices.Contains(numbers, v.Number)
		if !doomed || !permanent {
			v.Deleted = v.Deleted || doomed
			kept = append(kept, v)
		}
	}
	c.Subjects[subject] = kept

	// A soft-deleted schema can still be read by id, so the versions that it refers to cannot be
	// deleted permanently.
	for _, number := range numbers {
		if referrers := c.referrers(subject, number, permanent); len(referrers) > 0 {
			return refuse(codeStillReferenced, "version %d of subject %q cannot be deleted: version %d of subject %q refers to it", number, subject, referrers[0].Number, referrers[0].Subject)
		}
	}
	if len(kept) == 0 {
		delete(c.Subjects, subject)
		delete(c.Levels, subject)
		delete(c.Modes, subject)
	}
	c.dropUnusedSchemas()
	return nil
}

func (c *catalog) dropUnusedSchemas() {
	used := map[int]*schema{}
	for _, u := range c.allVersions(true) {
		used[u.ID] = c.Schemas[u.ID]
	}
	c.Schemas = used
}

func numbersOf(versions []version) []int {
	numbers := make([]int, len(versions))
	for i, v := range versions {
		numbers[i] = v.Number
	}
	return numbers
}
