// Strings are appended as text nodes, so nothing that anyone said is read as markup.
function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), {className});
  node.append(...children);
  return node;
}
